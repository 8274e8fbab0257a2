from pathlib import Path
from typing import Annotated

import typer

from netsim.cli import options

commands = typer.Typer()
_EPOCHS_SHOWN = 10


@commands.command("train")
def train(
    scenario: options.Scenario,
    policy: Annotated[str, typer.Option(metavar="NAME", help="A learned policy's name, label or file.py:Class.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The weights file to write, such as mine.safetensors.")],
    samples: Annotated[int | None, typer.Option(help="Training samples. Default: the policy's own.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the samples. Default: the policy's own.")] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of the samples and the first weights. Default: 0.")] = None,
    settings: options.Settings = None,
) -> None:
    """Train a learned policy and save its weights."""
    import pandas as pd

    from netsim.report.terminal import print_table
    from netsim.scenario.merge import label_of
    from netsim.study.recipes import describe
    from netsim.study.train import train as train_policy

    entry = options.parse_policy(policy)
    overrides = options.parse_settings(settings)
    learned = train_policy(scenario, entry, overrides=overrides, samples=samples, epochs=epochs, seed=seed, out=out)
    assert learned.trained
    record = learned.trained.record
    curve = pd.DataFrame(record.curve, dtype=float)[:: -max(record.epochs // _EPOCHS_SHOWN, 1)][::-1]
    for name in curve.columns.intersection(["gap", "overload", "shortfall"]):
        curve[name] = curve[name].map("{:.2%}".format, na_action="ignore")
    print_table("Training loss, and scores on validation samples", curve)
    typer.echo(f"\n{describe(label_of(entry), record)}\nUse it with `weights: {out}` in the policy's entry.")
