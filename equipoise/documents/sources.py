"""Finding the files that the user means, and choosing the reader for each."""

import io
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from equipoise.documents import citations, prose
from equipoise.documents.paper import Paper, Skipped
from equipoise.documents.records import ABSTRACT_HEADERS
from equipoise.errors import UserError
from equipoise.files import as_text_file, read_bytes, read_text
from equipoise.formats import header_key, is_table, table_suffix
from equipoise.formats.sheet import HEADER_SEARCH_ROWS
from equipoise.table import Source

MAX_PAPER_BYTES = 512 * 2**20

_STANDARD_INPUT = "-"
_XML = (".xml", ".nxml", ".tei", ".jats")
_MARKDOWN = (".md", ".markdown")
_BIBTEX = (".bib", ".bibtex")
_TAGGED = (".ris", ".nbib", ".medline", ".ciw")
_TEXT = (".txt", ".text")
_TEXT_HEADERS = {"text", "sentence", *ABSTRACT_HEADERS}
_SEPARATOR = re.compile(r"\t|[,;|](?! )")

# Exports for people to read, in which nothing marks off a record's fields.
_PRINTOUTS = {
    r"(?ms)\A\s*1[.:] .*^PMID: \d+": "a printout from PubMed: save in the PubMed format instead",
    r"\A\s*Scopus\s+EXPORT DATE": "a printout from Scopus: export as CSV, RIS or BibTeX instead",
}


@dataclass(frozen=True, eq=False)
class Input:
    """A file, a DataFrame or `-`, with its `name` in messages and its `file` in the table."""

    source: Source
    name: str
    file: str
    in_folder: bool
    is_alone: bool


def find_inputs(inputs: Source | Iterable[Source], outputs: Collection[Path] = ()) -> list[Input]:
    """Each input once. In a folder, tables come after papers, and `outputs` are left out."""
    given = [inputs] if isinstance(inputs, str | Path | pd.DataFrame) else list(inputs)
    written = {output.resolve() for output in outputs}
    found: dict[object, tuple[Source, bool]] = {}
    for source in given:
        if isinstance(source, pd.DataFrame):
            found[id(source)] = source, False
        elif str(source) == _STANDARD_INPUT:
            found[_STANDARD_INPUT] = _STANDARD_INPUT, False
        elif Path(source).is_dir():
            for path in sorted(_files_in(Path(source)), key=is_table):
                if (real := Path(os.path.realpath(path))) not in written:
                    found.setdefault(real, (path, True))
        elif Path(source).exists():
            found.setdefault(Path(source).resolve(), (Path(source), False))
        else:
            raise UserError(f"There is no file or folder {source}. Check its name.")
    if not found:
        where = f" in {', '.join(map(str, given))}" if given else ""
        raise UserError(f"There are no files{where}. Give papers, exports or a table.")
    short = _short_names(source for source, _ in found.values() if isinstance(source, Path))
    result = []
    for number, (source, in_folder) in enumerate(found.values(), 1):
        if isinstance(source, Path):
            name, file = _printable(str(source)), short[source]
        else:
            name = file = "standard input" if isinstance(source, str) else f"table {number}"
        result.append(Input(source, name, file, in_folder, len(found) == 1))
    return result


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _files_in(folder: Path) -> Iterator[Path]:
    """Every file under a folder, in order, without hidden ones, lock files and aside files."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if not name.startswith((".", "~$")) and ".aside." not in name:
                yield Path(parent, name)


def _short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    parts = {path: Path(os.path.normpath(path.absolute())).parts for path in paths}
    endings = Counter(part[-size:] for part in parts.values() for size in range(1, len(part) + 1))
    names = {}
    for path, part in parts.items():
        size = next((n for n in range(1, len(part)) if endings[part[-n:]] == 1), len(part))
        names[path] = _printable("/".join(part[-size:]))
    return names


def is_table_in_text(path: Path, wanted: Collection[str]) -> bool:
    """Excel and Web of Science save tables as `.txt`. A header of `wanted` names shows it."""
    if table_suffix(path) not in _TEXT:
        return False
    top = read_text(path, MAX_PAPER_BYTES)[:100_000].splitlines()[:HEADER_SEARCH_ROWS]
    keys = set(map(header_key, wanted))
    for number, line in enumerate(top):
        names = [header_key(cell.strip('" ')) for cell in _SEPARATOR.split(line)]
        known = keys.intersection(names)
        is_first_header = number == 0 and len(names) > 1 and max(map(len, names)) < 40
        if len(known) > 1 or (is_first_header and known & _TEXT_HEADERS):
            return True
    return False


def read_file(path: Path) -> Iterable[Paper | Skipped]:
    """Read any file but a table. A format's library is imported when that format is met."""
    suffix = table_suffix(path)
    if suffix not in (".pdf", *_XML, *_MARKDOWN, *_BIBTEX, *_TAGGED, *_TEXT):
        raise UserError("not a format that can be read: save it as PDF, text, CSV or xlsx")
    content = read_bytes(path, MAX_PAPER_BYTES)
    if not content.strip():
        raise UserError("the file is empty")
    if suffix == ".pdf":
        from equipoise.documents.pdf import read_pdf

        return read_pdf(content)
    if suffix in _XML:
        from equipoise.documents.markup import read_xml

        return read_xml(content)
    text = as_text_file(io.BytesIO(content), path).read()
    if "\0" in text[:1000]:
        raise UserError("not text in a known encoding: save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if suffix in _MARKDOWN:
        return [prose.read_markdown(text)]
    if kind := citations.tagged_format(text):
        return citations.read_tagged(text, kind)
    if suffix in _BIBTEX or citations.BIBTEX_ENTRY.search(text, 0, 2000):
        return citations.read_bibtex(text)
    if suffix in _TAGGED:
        raise UserError("no record begins with `TY  - `, `PMID- ` or `PT `: export it again")
    for pattern, advice in _PRINTOUTS.items():
        if re.match(pattern, text[:50_000]):
            raise UserError(advice)
    return [prose.read_plain(text)]
