"""Whether to keep one set of powers for as long as the channels last, or to let devices take turns."""

from dataclasses import replace

from netsim.arrays import FloatArray
from netsim.solvers.learning import minimise_worst_error
from netsim.solvers.problem import LearningProblem

_WORTHWHILE = 0.002  # the part of the error that turns should save, if every block gained as much as this one


def steady_or_turn(block: LearningProblem, known: LearningProblem, blocks: float) -> FloatArray:
    """Powers in mW, [device], for the first of so many blocks. `known` is the problem of all of them as one.

    Its optimum is best while devices hardly interfere. A block's own optimum serves the few who are furthest behind,
    and so makes turns. That is taken if, followed by steady powers, it ends lower.
    """
    steady_mw = minimise_worst_error(known)
    if blocks < 1.000001:
        return steady_mw
    turn_mw = minimise_worst_error(block)
    rest = replace(known.after(block.uploads(turn_mw)), samples_per_nat=known.samples_per_nat * (1 - 1 / blocks))
    saved = 1 - rest.objective(minimise_worst_error(rest)) / known.objective(steady_mw)
    return turn_mw if saved * blocks > _WORTHWHILE else steady_mw
