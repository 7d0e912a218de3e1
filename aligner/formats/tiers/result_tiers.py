"""A result's tiers, as a TextGrid and an ELAN file hold them."""

from collections.abc import Collection, Iterable, Iterator

from aligner.formats.tiers.intervals import Interval
from aligner.result import Alignment, Line, Phone, Untranscribed, Word, words_by_line

_FILLER = "uh"


def tiers_of(alignment: Alignment, taken: Collection[str]) -> dict[str, list[Interval]]:
    """Make a result's tiers, by names that are not `taken`. A speaker's are named as by the Montreal Forced Aligner."""
    lines: dict[str | None, list[Line]] = {}
    words: dict[str | None, list[Word]] = {}
    for line, own in zip(alignment.lines, words_by_line(alignment), strict=True):
        lines.setdefault(line.speaker, []).append(line)
        words.setdefault(line.speaker, []).extend(alignment.words[own.start : own.stop])
    has_phones = any(word.phones for word in alignment.words)

    def three(prefix: str, words: Iterable[Word], lines: Iterable[Line]) -> Iterator[tuple[str, list[Interval]]]:
        yield f"{prefix}words", _timed(words)
        if has_phones:
            yield f"{prefix}phones", _timed(phone for word in words for phone in word.phones)
        yield f"{prefix}lines", _timed(lines)

    if "converted_from" in alignment.made_with:
        return _of_cues(lines, taken)
    is_conversation = "speakers" in alignment.made_with  # whose speakers may overlap, and so cannot share a tier
    found = [] if is_conversation else list(three("", alignment.words, alignment.lines))
    if alignment.untranscribed:
        found.append(("untranscribed", sorted(_timed(alignment.untranscribed))))
    by_speaker: list[tuple[str, list[Interval]]] = []
    for speaker in lines if is_conversation or len(lines.keys() - {None}) > 1 else ():
        if speaker or (is_conversation and _timed(words[speaker])):
            by_speaker += three(f"{speaker or 'unnamed'} - ", words[speaker], lines[speaker])
    found = by_speaker + found if is_conversation else found + by_speaker
    for speaker in dict.fromkeys(filler.speaker for filler in alignment.fillers):
        spans = [(one.start, one.end, _FILLER) for one in alignment.fillers if one.speaker == speaker]
        found.append((f"{speaker} - fillers" if speaker else "fillers", spans))
    tiers: dict[str, list[Interval]] = {}
    for name, intervals in found:
        tiers[_unused(name, {*taken, *tiers})] = intervals
    return tiers


def _of_cues(lines: dict[str | None, list[Line]], taken: Collection[str]) -> dict[str, list[Interval]]:
    """Make tiers for converted subtitles, one for each cue shown at once. A file with tiers of its own needs none."""
    tiers: dict[str, list[Interval]] = {}
    for speaker, own in () if taken else lines.items():
        layers: list[list[Interval]] = []
        for cue in sorted(_timed(own)):
            if not (free := [layer for layer in layers if layer[-1][1] <= cue[0]]):
                layers.append([])
            (free or layers[-1:])[0].append(cue)
        name = f"{speaker} - lines" if speaker else "lines"
        tiers |= {f"{name} {number}" if number > 1 else name: layer for number, layer in enumerate(layers, 1)}
    return tiers


def _timed(items: Iterable[Word | Phone | Line | Untranscribed]) -> list[Interval]:
    return [(item.start, item.end, item.text) for item in items if item.start is not None and item.end is not None]


def _unused(name: str, taken: set[str]) -> str:
    candidates = (name, f"aligned {name}", *(f"aligned {name} {n}" for n in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)
