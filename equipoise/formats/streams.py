"""The pieces in which a table is read and written."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from equipoise.errors import UserError

FRAME_ROWS = 10_000
BLOCK = 2**20

# A table in parts with the same columns. It is a function, because some formats need two passes.
Frames = Callable[[], Iterable[pd.DataFrame]]


def empty_error(path: Path) -> UserError:
    """For a file with not even a header."""
    return UserError(f"{path} is empty. It needs a header and a row for each sentence.")
