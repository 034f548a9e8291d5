"""Write NCG-small: every fourth paper of each split, in the file's order.

python -m benchmarks.ncg_small data/ncg.jsonl.gz data/ncg-small.jsonl
"""

from pathlib import Path

import click
import pandas as pd

from equipoise.formats import write_frame


@click.command(help=__doc__)
@click.argument("ncg", type=Path)
@click.argument("output", type=Path)
def main(ncg: Path, output: Path) -> None:
    rows = pd.read_json(ncg, lines=True, dtype={"doc": str})
    papers = [doc for _, part in rows.groupby("split") for doc in part["doc"].unique()[::4]]
    write_frame(rows[rows["doc"].isin(papers)], output)


if __name__ == "__main__":
    main()
