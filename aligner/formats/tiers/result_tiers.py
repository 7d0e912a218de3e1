"""A result's tiers, as a TextGrid and an ELAN file hold them."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from aligner.errors import option
from aligner.formats.request import Request
from aligner.formats.results.order import with_lines_as_spoken
from aligner.formats.tiers.intervals import Interval
from aligner.result import Alignment, Line, Phone, Untranscribed, Word, words_by_line
from aligner.text.alphabets import alphabet_of
from aligner.text.syllables import syllables_of

_log = logging.getLogger("aligner")
FILLER = "uh"


def tiers_of(alignment: Alignment, taken: Collection[str], request: Request) -> dict[str, list[Interval]]:
    """Make a result's tiers, by names that are not `taken`. A speaker's are named as by the Montreal Forced Aligner."""
    alignment = with_lines_as_spoken(alignment)
    lines: dict[str | None, list[Line]] = {}
    words: dict[str | None, list[Word]] = {}
    for line, own in zip(alignment.lines, words_by_line(alignment), strict=True):
        lines.setdefault(line.speaker, []).append(line)
        words.setdefault(line.speaker, []).extend(alignment.words[own.start : own.stop])
    has_phones = any(word.phones for word in alignment.words)
    if request.subtitles.syllables and not has_phones:
        _log.warning(f"{request.name}: the result has no phones, and so no syllables; align it with {option('phones')}")
    prosody = _prosody(alignment, request.subtitles.syllables) if has_phones else {}
    last: list[tuple[str, list[Interval]]] = []  # so that the others' numbers do not depend on these

    def three(prefix: str, words: Sequence[Word], lines: Iterable[Line]) -> Iterator[tuple[str, list[Interval]]]:
        for kind, of_word in prosody.items():
            last.append((prefix + kind, [interval for word in words for interval in of_word(word)]))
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
        spans = [(one.start, one.end, FILLER) for one in alignment.fillers if one.speaker == speaker]
        found.append((f"{speaker} - fillers" if speaker else "fillers", spans))
    tiers: dict[str, list[Interval]] = {}
    further: dict[str, list[Interval]] = {}
    for name, intervals in found + last:
        name, layers = _unused(name, {*taken, *tiers}), _layers(intervals)
        tiers[name] = layers[0]
        further |= {f"{name} ({number})": layer for number, layer in enumerate(layers[1:], 2)}
    return tiers | further


def _layers(intervals: Iterable[Interval]) -> list[list[Interval]]:
    """Deal the intervals to as many tiers as it takes for none to overlap. Each goes to the first that has room."""
    layers: list[list[Interval]] = [[]]
    for interval in intervals:
        for layer in layers:
            at = bisect_right(layer, interval)
            if all(a[1] <= b[0] for a, b in pairwise([*layer[at - 1 : at], interval, *layer[at : at + 1]])):
                layer.insert(at, interval)
                break
        else:
            layers.append([interval])
    return layers


def _prosody(alignment: Alignment, with_syllables: bool) -> dict[str, Callable[[Word], list[Interval]]]:
    """For each tier of stress, tones or syllables that the result is to have, what gives a word's intervals."""
    phones = [phone for word in alignment.words for phone in word.phones]
    alphabet = alphabet_of({phone.text for phone in phones})
    starts = [line.char_start for line in alignment.lines]
    languages = [alignment.language, *(line.language or alignment.language for line in alignment.lines)]

    def syllables(word: Word) -> list[Interval]:
        parts = syllables_of(word.phones, alphabet, languages[bisect_right(starts, word.char_start)])
        groups, space = (word.phones[part] for part in parts), "" if alphabet == "IPA" else " "
        return [(own[0].start, own[-1].end, space.join(phone.text for phone in own)) for own in groups]

    makers: dict[str, Callable[[Word], list[Interval]]] = {}
    if any(phone.stress for phone in phones):
        makers["stress"] = lambda word: [(one.start, one.end, one.stress) for one in word.phones if one.stress]
    if any(phone.tone for phone in phones):
        makers["tones"] = lambda word: [(one.start, one.end, one.tone) for one in word.phones if one.tone]
    if with_syllables:
        makers["syllables"] = syllables
    return makers


def _of_cues(lines: dict[str | None, list[Line]], taken: Collection[str]) -> dict[str, list[Interval]]:
    """Make tiers for converted subtitles, one for each cue shown at once. A file with tiers of its own needs none."""
    tiers: dict[str, list[Interval]] = {}
    for speaker, own in () if taken else lines.items():
        layers = filter(None, _layers(sorted(_timed(own))))
        name = f"{speaker} - lines" if speaker else "lines"
        tiers |= {f"{name} {number}" if number > 1 else name: layer for number, layer in enumerate(layers, 1)}
    return tiers


def _timed(items: Iterable[Word | Phone | Line | Untranscribed]) -> list[Interval]:
    return [(item.start, item.end, item.text) for item in items if item.start is not None and item.end is not None]


def _unused(name: str, taken: set[str]) -> str:
    candidates = (name, f"aligned {name}", *(f"aligned {name} {n}" for n in range(2, len(taken) + 2)))
    return next(candidate for candidate in candidates if candidate not in taken)
