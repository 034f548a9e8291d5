"""The `classify compare` command."""

from pathlib import Path
from typing import Any

import click

import classify
from classify.comparison.choices import VARIANTS
from classify.options import training_options
from equipoise.commands import Result, output_option, prints_result, reading_options, seed_option


@click.command("compare")
@click.argument("table", type=click.Path(path_type=Path))
@output_option
@click.option(
    "--recipe",
    "recipes",
    multiple=True,
    metavar="NAME[,SETTING=VALUE...]",
    help="A recipe, with settings of its own; repeat for each. A setting given twice is tried "
    "both ways and chosen on dev.  [default: default; also flat, if there are no synthetic rows]",
)
@click.option(
    "--variant",
    "variants",
    multiple=True,
    type=click.Choice(list(VARIANTS)),
    help="What to train on; repeat for each.  [default: all, if there are synthetic rows]",
)
@click.option(
    "--folds/--no-folds",
    default=None,
    help="Cross-validate, or score the test split.  [default: folds, if test is too small]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    metavar="N",
    help="How many times to train each.  [default: 3, or 2 with folds]",
)
@seed_option
@training_options
@reading_options
@prints_result
def compare_command(table: Path, output: Path, **options: Any) -> Result:
    """Say whether synthetic rows helped, and which recipe is best.

    Writes report.html and comparison.json to the output folder. Each finished run is kept there,
    so the same command carries on after an interruption.

    \b
    Examples:
      classify compare augmented.csv -o comparison
      classify compare data.csv -o comparison --recipe default --recipe flat --recipe tma-moe
      classify compare data.csv -o comparison --recipe flat,epochs=3,epochs=6 --recipe tma
    """
    return classify.compare(table, output, **options)
