"""A page's words with their places and type styles, from PDFium."""

import math
import re
import unicodedata
from collections.abc import Iterator
from ctypes import addressof, c_double, c_int, create_string_buffer
from dataclasses import dataclass
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

# PDFium puts one of these two codes in place of a hyphen and the line break after it.
_WORD = re.compile(r"[^ \r\n\xa0\ufffe\x02]+[\ufffe\x02]?|[\ufffe\x02]")
_DIGITS = re.compile(r"[0-9]+")
_BOLD = re.compile(
    r"(?i:bold|black|heavy|demi|medi(?!um)|semib)|^(?:CM|SF|EC)(?:SS)?BX|CMB\d|[.-]BI?(?:\+\w+)?$|(?:Libertine|Biolinum)[TO]BI?$|-Bd"
)
# These fonts give big brackets and sum signs the codes of letters.
_BIG_SIGNS = re.compile(r"^(?:CMEX|LMMathExtension|MTEX|txex|LINE10|LCIRCLE)")
# Old TeX fonts say nothing about their characters, and keep their ligatures at these codes.
_TEX_LIGATURES = {"\x0b": "ff", "\x0c": "fi", "\x0e": "ffi", "\x0f": "ffl"}
_TEX_LIGATURES |= {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
_TEX_LIGATURE = re.compile(r"[\x0b\x0c\x0e\x0f\x1b-\x1f](?=[a-z]{2})|(?<=[a-z]{2})[\x0b\x1b]")
_ACCENTS = dict(
    zip("¨´`ˆ˜ˇ˘˚¸", "\u0308\u0301\u0300\u0302\u0303\u030c\u0306\u030a\u0327", strict=True)
)
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS).replace('`', '')}]|(?<=\\w)`)([A-Za-zı])")


class Style(NamedTuple):
    size: float
    bold: bool
    font: str


@dataclass(slots=True)
class Word:
    """A run of characters in one size. `y` is its baseline, measured from the top of the page."""

    text: str
    left: float
    right: float
    y: float
    style: Style
    spaced: bool


@dataclass
class Page:
    number: int
    height: float
    words: list[Word]


def read_page(sheet: pdfium.PdfPage, number: int) -> Page:
    """The upright words on a page, in the order in which they were drawn."""
    letters = sheet.get_textpage()
    count = letters.count_chars()
    text = letters.get_text_range(errors="replace") if count else ""
    if len(text) != count:
        codes = (raw.FPDFText_GetUnicode(letters.raw, index) for index in range(count))
        text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    geometry = _Geometry(letters, sheet)
    words = []
    for match in _WORD.finditer(text):
        spaced = text[match.start() - 1] not in "\r\n"
        for run in geometry.runs(*match.span()):
            for start, end, style, lift in geometry.lifted_digits(text, *run):
                left, right, y = geometry.place(start, end - 1)
                is_stroke = text[start:end] == "6" and style.font.startswith("CMSY")  # as in ≠
                if 0 <= y <= geometry.height and not is_stroke:
                    words.append(
                        Word(_mended(text[start:end]), left, right, y - lift, style, spaced)
                    )
                spaced = False
    letters.close()
    return Page(number, geometry.height, words)


class _Geometry:
    """Asks PDFium about as few characters as it can: the calls are most of the reading time."""

    def __init__(self, letters: pdfium.PdfTextPage, sheet: pdfium.PdfPage) -> None:
        self._page = letters.raw
        turn = math.radians(sheet.get_rotation())
        self._cos, self._sin = round(math.cos(turn)), round(math.sin(turn))
        left, bottom, right, top = sheet.get_bbox()
        downs = [self._upright(left, bottom)[1], self._upright(right, top)[1]]
        self._top, self.height = min(downs), max(downs) - min(downs)
        self._styles: dict[int, Style | None] = {}
        self._x, self._y, self._box = c_double(), c_double(), raw.FS_RECTF()
        self._matrix, self._name, self._flags = raw.FS_MATRIX(), create_string_buffer(256), c_int()

    def runs(self, start: int, end: int) -> Iterator[tuple[int, int, Style]]:
        """Cut a word where its size changes, as at a superscript."""
        style = self._style(start)
        is_mixed = end - start > 1 and not (
            style is self._style(end - 1) and (end - start < 3 or style is self._style(end - 2))
        )
        for index in range(start + 1, end) if is_mixed else ():
            following = self._style(index)
            if not (style and following and style.size == following.size):
                if style:
                    yield start, index, style
                start, style = index, following
        if style:
            yield start, end, style

    def lifted_digits(
        self, text: str, start: int, end: int, style: Style
    ) -> Iterator[tuple[int, int, Style, float]]:
        """Cut out digits that are superscripts by their shape alone, as an OpenType font's are."""
        for digits in _DIGITS.finditer(text, start, end) if not self._sin else ():
            first = last = digits.end()
            while first > digits.start() and 0.22 < self._lift(first - 1) / style.size < 0.7:
                first -= 1
            if first == last:
                continue
            if (
                first > start
                and text[first - 1] in "−-"
                and self._lift(first - 1) > 0.4 * style.size
            ):
                first -= 1
            if start < first:
                yield start, first, style, 0
            yield first, last, style._replace(size=round(0.7 * style.size, 1)), self._lift(last - 1)
            start = last
        if start < end:
            yield start, end, style, 0

    def place(self, first: int, last: int) -> tuple[float, float, float]:
        raw.FPDFText_GetCharOrigin(self._page, first, self._x, self._y)
        raw.FPDFText_GetLooseCharBox(self._page, last, box := self._box)
        left, y = self._upright(self._x.value, self._y.value)
        right = max(self._upright(box.left, box.bottom)[0], self._upright(box.right, box.top)[0])
        return left, max(left, right), y - self._top

    def _lift(self, index: int) -> float:
        """How far a character's ink is above its baseline."""
        edges = c_double(), c_double(), (bottom := c_double()), c_double()
        raw.FPDFText_GetCharBox(self._page, index, *edges)
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return (bottom.value - self._y.value) * self._cos

    def _upright(self, x: float, y: float) -> tuple[float, float]:
        return x * self._cos + y * self._sin, x * self._sin - y * self._cos

    def _style(self, index: int) -> Style | None:
        """None for a character that is turned, as in a watermark, or is not text."""
        owner = raw.FPDFText_GetTextObject(self._page, index)
        key = addressof(owner.contents) if owner else 0
        if key not in self._styles:
            self._styles[key] = self._read_style(index) if key else None
        return self._styles[key]

    def _read_style(self, index: int) -> Style | None:
        raw.FPDFText_GetMatrix(self._page, index, matrix := self._matrix)
        along, across = self._upright(matrix.a, matrix.b)
        if along <= 0 or abs(across) > 0.1 * along:
            return None
        size = raw.FPDFText_GetFontSize(self._page, index) * self._upright(matrix.c, matrix.d)[1]
        if not 2 < abs(size) < 200:  # a bitmap font has units of its own
            size = 10
        length = raw.FPDFText_GetFontInfo(self._page, index, self._name, 256, self._flags)
        font = self._name.value.decode(errors="replace") if length else ""
        font = re.sub(r"^[A-Z]{6}\+|-Identity-H$", "", font)
        if _BIG_SIGNS.search(font):
            return None
        return Style(round(abs(size), 1), bool(_BOLD.search(font)), font)


def _mended(text: str) -> str:
    if text.isascii() and text.isprintable() and "`" not in text:
        return text
    text = re.sub("[\ufffe\x02]", "-", text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _TEX_LIGATURE.sub(lambda code: _TEX_LIGATURES[code[0]], text)
    text = _LOOSE_ACCENT.sub(lambda pair: pair[2].replace("ı", "i") + _ACCENTS[pair[1]], text)
    return unicodedata.normalize("NFC", text)
