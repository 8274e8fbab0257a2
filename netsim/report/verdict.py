"""Who won and by how much, in a few sentences."""

from collections import Counter
from collections.abc import Iterator

from netsim.report.link import MOST_POINTS, Link
from netsim.report.scoreboard import compares_by_ratio, extreme
from netsim.report.words import listed, percent, show
from netsim.results.group import Group
from netsim.results.metrics import SOLVER_NOISE
from netsim.results.statistics import Estimate

_MOST_NAMED = 4


def verdict(link: Link, baseline: str) -> str:
    groups = link.groups[:MOST_POINTS]
    text = " ".join(
        _over_a_sweep(link, groups, baseline) if len(groups) > 1 else _at_a_point(link, groups[0], baseline)
    )
    return text and f"On the {link.name}, {text}"


def _at_a_point(link: Link, group: Group, baseline: str) -> Iterator[str]:
    ranking, metric = link.ranking(group), group.goal.metric
    if not group.holders(metric):
        return
    title = link.describe(metric).title
    if not ranking.order:
        yield "every policy is worse than another on some metric that has to be safe, so none is ranked."
        return
    leader, *rest = ranking.order
    value = _amount(link, metric, group.estimate(leader, metric))
    if len(link.labels) == 1:
        yield f"{leader} scores {value} on {title}."
    elif ranking.best:
        yield f"{leader} is best, with the {extreme(group)} {title}: {value}."
    else:
        among = " the safe policies" * bool(ranking.unsafe)
        yield f"no policy is clearly best. {leader} leads{among} on {title}, with {value}."
    others = dict.fromkeys(each for each in (*rest[:1], baseline) if each != leader and each in group.holders(metric))
    if leads := [f"{_lead(link, group, leader, other)} {other}" for other in others]:
        yield f"That is {listed(leads)}."
    if close := [label for label in ranking.unbeaten if label not in ranking.unsafe]:
        one = len(next(iter(group.trials.values()))) == 1
        yield "One trial can't show a lead." if one else f"These trials don't show that it beats {_some(close, 'or')}."
    if (bound := link.describe(metric).bound) in link.held and (
        gap := link.gap(group, leader, metric)
    ).mean > -SOLVER_NOISE:
        by = percent(gap, "")
        yield f"It {'meets' if by == '0%' else f'is {by} above'} the {link.describe(bound).title}."
    for name in link.harms([group]):
        if worse := [label for label, names in ranking.unsafe.items() if name in names]:
            verbs = ("does", "is") if len(worse) == 1 else ("do", "are")
            yield f"{_some(worse)} {verbs[0]} worse on {link.describe(name).title}, and {verbs[1]} not ranked."
    if group.failed:
        yield f"{_some(list(group.failed))} failed."


def _over_a_sweep(link: Link, groups: list[Group], baseline: str) -> Iterator[str]:
    if len(link.labels) < 2 or not set(link.ranked) & set(link.held):
        return
    goals = dict.fromkeys(f"{extreme(group)} {link.describe(group.goal.metric).title}" for group in groups)
    by, count = (
        f"by the {listed(list(goals), 'or')},",
        f"{'the first ' * (len(link.groups) > len(groups))}{len(groups)}",
    )
    wins = Counter(best for group in groups if (best := link.ranking(group).best)).most_common()
    if not wins:
        yield f"{by} no policy is clearly best at any of {count} points."
        wins = Counter(label for group in groups for label in link.ranking(group).order[:1]).most_common()
        yield from (f"{label} has the best mean at {times} of them." for label, times in wins[:1])
    else:
        where = f"all {count}" if wins[0][1] == len(groups) else f"{wins[0][1]} of {count}"
        first = f"{wins[0][0]} is best at {'both' if where == 'all 2' else where} points"
        yield f"{by} {listed([first, *(f'{label} at {times}' for label, times in wins[1:_MOST_NAMED])])}."
        if undecided := len(groups) - sum(times for _, times in wins):
            yield f"At {undecided}, no policy is clearly best."
    leader = wins[0][0] if wins else baseline
    both = [group for group in groups if {leader, baseline} <= set(group.holders(group.goal.metric))]
    if leader != baseline and both and len(link.ranked) == 1:
        compare = Group.relative if compares_by_ratio(link, link.ranked[0]) else Group.difference
        both.sort(key=lambda group: compare(group, leader, baseline, link.ranked[0]).mean)
        ends = [
            f"{_lead(link, at, leader, baseline)} {baseline} ({link.point_text(at.point)})"
            for at in both[:: len(both) - 1 or 1]
        ]
        yield f"{'At the two extremes, ' * (len(ends) > 1)}{leader} is {listed(ends)}."
    if unsafe := list(dict.fromkeys(label for group in groups for label in link.ranking(group).unsafe)):
        titles = listed([link.describe(name).title for name in link.harms(groups)], "or")
        yield f"Worse on {titles} at some points, and not ranked there: {_some(unsafe)}."


def _lead(link: Link, group: Group, label: str, other: str) -> str:
    """As in "12.0 ± 1.1% below"."""
    metric = group.goal.metric
    ratio = compares_by_ratio(link, metric)
    by = group.relative(label, other, metric) if ratio else group.difference(label, other, metric)
    size = by if by.mean >= 0 else Estimate(-by.mean, -by.ci_high, -by.ci_low, by.trials)
    text = percent(size, "") if ratio else _amount(link, metric, size).replace("%", " points")
    return "level with" if not by.mean or text == "0%" else f"{text} {'above' if by.mean > 0 else 'below'}"


def _amount(link: Link, metric: str, estimate: Estimate) -> str:
    size, unit = link.unit(metric)
    return f"{show(estimate, size)}{' ' * (unit not in ('', '%'))}{unit}"


def _some(labels: list[str], last: str = "and") -> str:
    many = len(labels) > _MOST_NAMED + 1
    return listed([*labels[:_MOST_NAMED], f"{len(labels) - _MOST_NAMED} others"] if many else labels, last)
