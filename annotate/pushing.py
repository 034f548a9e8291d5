"""`push`: rows into a project, or into files for import by hand. Only what is missing is added."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from annotate.choices import Pick
from annotate.deciding.consensus import decide, votes
from annotate.deciding.matching import cards_by_row
from annotate.picking.picks import pick_rows, reviewable
from annotate.reading import Options, check_target, with_task
from annotate.studio import page
from annotate.studio.cards import ROW, Card
from annotate.studio.connection import Studio
from annotate.studio.dealing import Dealer, Ruling
from annotate.studio.project import Project, check_title, create_project, find_project
from equipoise.console import listing, note, warn
from equipoise.dataset import Dataset, open_table
from equipoise.errors import UserError
from equipoise.files import check_output, replacing
from equipoise.table import Source
from equipoise.task import Task


@dataclass(frozen=True)
class Pushed:
    """The rows that were picked, how many of them were new, and where reviewers find them."""

    rows: pd.DataFrame
    pick: Pick
    added: int
    rulings: int = 0
    url: str | None = None
    files: tuple[Path, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The counts, and the project's address or the files that were written."""
        counts = {"picked": len(self.rows), "added": self.added, "rulings": self.rulings}
        return {"pick": self.pick} | counts | {"url": self.url, "files": list(self.files)}

    def __str__(self) -> str:
        if self.files:
            return (
                f"Wrote {self.added:,} sentences ({self.pick}). In a new Label Studio project, "
                f"paste {self.files[1]} as the labeling interface, then import {self.files[0]}."
            )
        there = len(self.rows) - self.added
        return (
            f"Added {self.added:,} sentences ({self.pick})"
            + f", {self.rulings:,} of them for a ruling" * bool(self.rulings)
            + f"; {there:,} were there already" * bool(there)
            # Only that button makes the server keep two people off the same sentence.
            + f".\nTo review, open {self.url} and click Label All Tasks."
        )


def push(
    table: Source,
    project: str | None = None,
    *,
    export: str | Path | None = None,
    pick: Pick | None = None,
    limit: int | None = None,
    reviewers: int | None = None,
    blind: bool = False,
    seed: int = 0,
    **options: Unpack[Options],
) -> Pushed:
    """Send rows for review, to a project that is made if need be, or to an `export` file.

    Args:
        pick: Which rows. By default the synthetic ones, or else the unlabelled, or else all.
        limit: At most so many: a stratified sample or, for a model's picks, the best.
        reviewers: How many people see each sentence. It is set by a project's first push.
        blind: Hide the proposed label. That of a dev or test row is always hidden.
    """
    check_target(project, export)
    if any(number is not None and number < 1 for number in (limit, reviewers)):
        raise UserError("--limit and --reviewers must be at least 1.")
    dataset = with_task(open_table(table, options), options)
    if any(name.startswith(page.REJECT) for name in dataset.task.names):
        raise UserError(
            f"A label begins with {page.REJECT!r}, as the page's rejections do. Rename it."
        )
    if export is not None:
        files = _export_paths(Path(export), dataset, reviewers)
        rows, pick, scope = pick_rows(dataset, pick, limit, seed)
        _check_picked(rows, pick)
        dealer = Dealer(dataset.table.rows, scope=scope, reviewers=1, blind=blind)
        _write(dealer.tasks(rows, {}), dataset.task, files)
        return Pushed(rows, pick, len(rows), files=files)

    check_title(str(project))
    with Studio(options.get("url"), options.get("token")) as studio:
        found = find_project(studio, str(project))
        if found:
            found.check(dataset.task, reviewers)
        cards = found.cards() if found else []
        present = cards_by_row(cards, reviewable(dataset.table))
        ties = {row: tie for row, own in present.items() if (tie := _tie(own, dataset.task))}
        rows, pick, scope = pick_rows(dataset, pick, limit, seed, ties)
        if found is None:
            _check_picked(rows, pick)
            if not any(label.description for label in dataset.task.labels.values()):
                note(f"The page offers {listing(dataset.task.names)}; --task adds definitions.")
            found = create_project(studio, str(project), dataset.task, reviewers or 1)
        asked = rows["id"][rows["review"].str.startswith("disputed") | (pick == "disputed")]
        rulings = {
            row: ties[row] for row in asked if row in ties and _is_new(ties[row], present[row])
        }
        missing = rows[~rows["id"].isin(list(present)) | rows["id"].isin(list(rulings))]
        dealer = Dealer(dataset.table.rows, scope=scope, reviewers=found.reviewers, blind=blind)
        _add(found, dealer.tasks(missing, rulings), cards)
        if found.reviewers > 1 and (members := len(found.members())) < found.reviewers:
            warn(
                f"each sentence needs {found.reviewers} reviewers, and the server has {members}. "
                "Invite more from its Organization page."
            )
        return Pushed(rows, pick, len(missing), len(rulings), found.url)


def _check_picked(rows: pd.DataFrame, pick: Pick) -> None:
    if rows.empty:
        raise UserError(f"No {pick} rows are waiting for review. Try another --pick, such as all.")


def _tie(cards: Sequence[Card], task: Task) -> Ruling | None:
    """The round after the one that ended in a dispute, if the row is disputed."""
    decision = decide(cards, task.resolve)
    if decision.state != "disputed":
        return None
    rounds = {card.count("round") for card in cards}
    return Ruling(max(n for n in rounds if votes(cards, task.resolve, n)) + 1, decision.answer)


def _is_new(ruling: Ruling, cards: Sequence[Card]) -> bool:
    return all(card.count("round") < ruling.round for card in cards)


def _add(project: Project, tasks: list[dict[str, Any]], cards: Sequence[Card]) -> None:
    """Add tasks to the `cards` that were there, and finish what an interrupted push left undone."""
    project.add(tasks)
    has_rulings = any(task["data"]["round"] > 1 for task in tasks)
    if tasks and (has_rulings or project.size() > len(cards) + len(tasks)):
        cards = project.cards()
    doubles = _doubles(cards)
    if doubles:
        project.remove(sorted(doubles))
    for card in cards:
        if card.count("round") > 1 and card.overlap > 1 and card.number not in doubles:
            project.show_once(card.number)
    project.enrol([*(card.row for card in cards if card.row), *(t["data"][ROW] for t in tasks)])


def _doubles(cards: Sequence[Card]) -> set[str]:
    """The unreviewed cards that repeat another, because two pushes overlapped."""
    seen, doubles = set(), set()
    for card in sorted(cards, key=lambda card: (not card.opinions, int(card.number))):
        key = card.row, card.text, card.count("round")
        if card.row and key in seen and not card.opinions:
            doubles.add(card.number)
        seen.add(key)
    return doubles


def _export_paths(path: Path, dataset: Dataset, reviewers: int | None) -> tuple[Path, Path]:
    if path.suffix.lower() != ".json":
        raise UserError(f"Label Studio imports tasks as JSON, so {path} must end in .json.")
    if dataset.table.path and path.resolve() == dataset.table.path.resolve():
        raise UserError(f"{path} is the table itself. Give --export another name.")
    if reviewers not in (None, 1):
        raise UserError("A project that is made by hand asks one reviewer. Push with --project.")
    page_path = path.with_suffix(".xml")
    check_output(path)
    check_output(page_path)
    if path.exists() and re.search(rb'"(annotations|annotator)":', path.read_bytes()):
        raise UserError(f"{path} holds reviews, and would be lost. Give --export another name.")
    if page_path.exists() and not page_path.read_bytes().startswith(b"<View"):
        raise UserError(f"The page would replace {page_path}. Give --export another name.")
    return path, page_path


def _write(tasks: list[dict[str, Any]], task: Task, files: tuple[Path, Path]) -> None:
    with replacing(files[0]) as tasks_file, replacing(files[1]) as page_file:
        tasks_file.write_text(json.dumps(tasks, ensure_ascii=False, indent=1), encoding="utf-8")
        page_file.write_text(page.configuration(task), encoding="utf-8")
