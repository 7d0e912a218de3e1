"""Hard-wrapped text: which line ends are only the page's edge, and which words they break in two."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import quantiles

import regex

from aligner.text.labels import find_labels
from aligner.text.scripts import UNSPACED
from aligner.text.words import Span

_ROW = regex.compile(r"\S(?:[^\n]*\S)?")
_CLOSERS = r"""[\p{Pe}\p{Pf}\p{Pi}"'_*\ \u00a0\u202f]*"""
_STOP = rf"[\p{{Sentence_Terminal}}…]{_CLOSERS}"
_ENDS_SENTENCE = regex.compile(rf"(?r){_STOP}$")
_STOPS_INSIDE = regex.compile(rf"{_STOP}\p{{L}}")
_GOES_ON = regex.compile(r"(?r)(?:[,;，、；،]|\p{L}[-‐\u00ad¬⸗])$")
_BULLET = regex.compile(r"[-*•#>]+\s")
_WIDEST = 130  # characters; longer lines were not wrapped for a page
_FULL = 0.7  # of the width. Lines of a proportional font differ by that much
_LONGEST_PARAGRAPH = 2000  # on average. Blank lines that are further apart divide chapters

HYPHENATED = regex.compile(
    r"(?<=(?P<head>[\p{L}\p{M}-]{0,40}[\p{L}\p{M}]))(?P<hyphen>[-‐\u00ad¬⸗])(?P<gap>[^\S\n]*\n\s*)"
    r"(?=(?P<tail>\p{L}[\p{L}\p{M}]*)(?P<compound>-\p{L})?(?P<pair>\s\p{L}+-\p{L})?)"
)
_WIDE = rf"[{UNSPACED}\u3001-\u303f\uff01-\uff60]"
BETWEEN_UNSPACED = regex.compile(rf"(?<={_WIDE})[^\S\n]*\n\s*(?={_WIDE})")
WORD = regex.compile(r"[\p{L}\p{M}]+(?:-[\p{L}\p{M}]+)*")
CONJUNCTIONS = ("und", "oder", "bzw", "sowie", "och", "eller")  # as in "Ein- und Ausgang"


def looks_wrapped(text: str) -> bool:
    """Whether prose runs on over lines of one width. Verse and lyrics do not count."""
    rows = _ROW.findall(text)
    width = _width(rows)
    full = [(row, below) for row, below in pairwise(rows) if len(row) >= _FULL * width]
    n_running = sum(not (_ENDS_SENTENCE.search(row) or below[0].isupper()) for row, below in full)
    n_prose = sum(bool(_STOPS_INSIDE.search(row) or row.endswith("-")) for row in rows)
    return width <= _WIDEST and n_running >= max(2, 0.4 * len(full)) and 20 * n_prose >= len(rows)


def find_paragraphs(text: str) -> list[Span]:
    """Find the paragraphs and headings. Each ends at a blank line, an indent, a short line or a new speaker."""
    spans = [found.span() for found in _ROW.finditer(text)]
    if not regex.search(_STOP, text):
        return spans  # nothing else says where anything ends
    rows = [text[start:end] for start, end in spans]
    gaps = [text[end:start] for (_, end), (start, _) in pairwise([(0, 0), *spans])]
    indents = [len(gap.rpartition("\n")[2].expandtabs()) for gap in gaps]
    width, is_wrapped, margin = _width(rows), looks_wrapped(text), Counter(indents).most_common(1)[0][0]
    n_blank = sum(gap.count("\n") > 1 for gap in gaps[1:])
    has_blank_lines = n_blank > 0 and len(text) < _LONGEST_PARAGRAPH * (n_blank + 1)
    labelled = {text.rfind("\n", 0, label.span[0]) for label in find_labels(text)}

    def runs_on(above: int) -> bool:
        row, below = rows[above], rows[above + 1]
        is_full = width <= _WIDEST and len(row) >= _FULL * width
        is_indented, stops = indents[above + 1] > margin, _ENDS_SENTENCE.search(row)
        if gaps[above + 1].count("\n") > 1:  # a page's end, or double spacing
            return is_wrapped and is_full and not (stops or row.endswith(":"))
        opens = text.rfind("\n", 0, spans[above + 1][0]) in labelled or _BULLET.match(below)
        if opens and (stops or not (is_wrapped and is_full)):
            return False
        if below[0].islower() or _GOES_ON.search(row):
            return True
        if not stops:
            return is_full
        fits = len(row) + 1 + len(below.split()[0]) < 0.9 * width
        return not is_indented and (has_blank_lines or (is_wrapped and not fits))

    ends = [row for row in range(len(rows) - 1) if not runs_on(row)]
    return [(spans[last + 1][0], spans[row][1]) for last, row in pairwise([-1, *ends, len(rows) - 1])]


def find_seams(text: str, spans: Iterable[Span]) -> list[Span]:
    """What wrapping has put inside the words of these spans: a line end, with the hyphen if that is not the word's."""
    seams: list[Span] = []
    broken: list[regex.Match[str]] = []
    for start, end in spans:
        if text.find("\n", start, end) >= 0:
            seams += [found.span() for found in BETWEEN_UNSPACED.finditer(text, start, end)]
            broken += HYPHENATED.finditer(text, start, end)
    return sorted([*seams, *_hyphenation_seams(text, broken)]) if broken else seams


def _hyphenation_seams(text: str, broken: list[regex.Match[str]]) -> Iterator[Span]:
    """Choose what to take out of a wrapped word. The rest of the text tells "moun-tain" from "well-known"."""
    edges = {edge for found in broken for edge in found.span()}
    known = {word[0].lower() for word in WORD.finditer(text) if edges.isdisjoint(word.span())}
    for found in broken:
        head, tail = found["head"].lower(), found["tail"].lower()
        if tail in CONJUNCTIONS or (tail in ("and", "or", "to") and found["pair"]):
            continue
        is_phrase = "-" in head or found["compound"]  # printers break such a word only at its own hyphens
        is_compound = is_phrase or found["tail"].istitle() or f"{head}-{tail}" in known or {head, tail} <= known
        keeps = found["hyphen"] in "-‐" and is_compound and head + tail not in known
        yield found.span("gap") if keeps else found.span()


def _width(rows: list[str]) -> float:
    """Estimate the page's width, which the odd overlong line does not change."""
    lengths = [len(row) for row in rows]
    return quantiles(lengths, n=10)[-1] if len(lengths) > 10 else max(lengths, default=0)
