"""All that the default recipe puts after the network. Using it takes NumPy and SciPy alone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from classify.decision.blend import NEVER, Blend, Cells, Evidence
from classify.decision.clues import clues
from classify.decision.context import Context
from classify.decision.layout import Layout
from classify.decision.reader import Reader, words_read
from classify.decision.wording import Wording
from classify.scores import Floats, Integers

CONTEXT_FILE = "context.json"
BLEND_FILE = "decision.json"


@dataclass(frozen=True)
class Decider:
    """Turns the network's log-probabilities for some rows into the model's probabilities."""

    wording: Wording
    context: Context | None
    reader: Reader | None
    blend: Blend

    def evidence(self, scores: Floats, rows: pd.DataFrame) -> Evidence:
        """All that is known of `rows`, to which the network gave `scores`."""
        texts, context, reader = rows["text"].tolist(), self.context, self.reader
        terms = self.wording.vocabulary.features(texts)
        evidence = Evidence(scores, self.wording.judge(terms))
        if not context or not ((len(rows) > 1 and any(rows["doc"])) or any(rows["section"])):
            return evidence
        layout = Layout.of(rows)
        around = context.read(layout)
        if not reader or not (asked := around.kinds == context.usual).any():
            return replace(evidence, around=around)

        def reading(own: Floats) -> tuple[Cells, Floats]:
            told = clues(own, context, texts, layout)
            words = words_read(layout.headings(context.words), terms)
            correction = reader.correction(told, words, layout.previous)
            cells = np.ix_(asked, context.familiar)
            return cells, (np.log(own + np.exp(NEVER)) + correction)[cells]

        return replace(evidence, around=around, reading=reading)

    def decide(self, scores: Floats, rows: pd.DataFrame) -> Floats:
        """The probabilities of `rows`, to which the network gave `scores`."""
        return self.blend.probabilities(self.evidence(scores, rows))

    def tuned(self, scores: Floats, rows: pd.DataFrame, labels: Integers) -> "Decider":
        """The decider, fitted to dev rows."""
        return replace(self, blend=self.blend.tuned(self.evidence(scores, rows), labels))

    def write(self, folder: Path) -> None:
        """Write each part to a file of its own."""
        self.wording.write(folder)
        if self.reader:
            self.reader.write(folder)
        for name, part in ((CONTEXT_FILE, self.context), (BLEND_FILE, self.blend)):
            if part:
                (folder / name).write_text(part.model_dump_json(), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path, *, context: bool) -> "Decider":
        """What `write` wrote."""
        saved = (
            Context.model_validate_json((folder / CONTEXT_FILE).read_bytes()) if context else None
        )
        return cls(
            Wording.read(folder),
            saved,
            Reader.read(folder) if saved and saved.usual is not None else None,
            Blend.model_validate_json((folder / BLEND_FILE).read_bytes()),
        )
