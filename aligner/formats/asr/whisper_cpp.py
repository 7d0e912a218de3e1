"""The JSON of whisper.cpp, and pywhispercpp's segments. A segment may end anywhere, even inside a word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

from aligner.base.timestamps import format_time
from aligner.formats.asr.records import changed, field, has_field, parts_of, text_of
from aligner.formats.asr.segments import AlignSegments, Piece, grouped, main_speaker, time_segments
from aligner.text.scripts import continue_words, is_unspaced

_SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|\w+\|>")
_BROKEN = re.compile("[\ufffd\ud800-\udfff]")  # A token may hold only some of a character's bytes.


def is_segment(record: Any) -> bool:
    return not has_field(record, "start") and (has_field(record, "offsets") or has_field(record, "t0"))


def retime_transcription(segments: Sequence[Any], language: str | None, align_segments: AlignSegments) -> list[Any]:
    texts = [text_of(segment, f"segment {i}", "text") for i, segment in enumerate(segments)]
    pieces, units = [], []
    for i, (segment, text, continues) in enumerate(zip(segments, texts, continue_words(texts), strict=True)):
        text = text if continues or text[0].isspace() or is_unspaced(text[0]) else f" {text}"
        tokens = [token for token in parts_of(segment, f"segment {i}", "tokens") if isinstance(token, Mapping)]
        shares = _shares([text_of(token, f"a token of segment {i}", "text") for token in tokens], text)
        pieces.append(_piece(segment, text))
        units.append([_piece(token, share) for token, share in zip(tokens, shares, strict=True)] or pieces[-1:])
    remaining = iter(units)
    groups = [
        replace(group, words=tuple(unit for own in islice(remaining, len(group.words)) for unit in own))
        for group in grouped(pieces, "")
    ]
    timed = (unit for group in time_segments(groups, language, align_segments) for unit in group.words)
    return [_rebuilt(segment, list(islice(timed, len(own)))) for segment, own in zip(segments, units, strict=True)]


def _shares(tokens: Sequence[str], text: str) -> list[str]:
    """The text cut into a piece for each token. What no token spells goes to the broken token before it, if any."""
    shares, done, owner = [""] * len(tokens), 0, None
    for i, token in enumerate(tokens):
        if _SPECIAL_TOKEN.fullmatch(token):
            continue
        at = -1 if _BROKEN.search(token) else text.find(token, done + (owner is not None))
        if at < 0:
            owner = i if owner is None else owner
            continue
        shares[i if owner is None else owner] = text[done:at]
        shares[i] += token
        done, owner = at + len(token), None
    if tokens:
        last = max((i for i, share in enumerate(shares) if share), default=0)
        shares[last if owner is None else owner] += text[done:]
    return shares


def _piece(record: Any, text: str) -> Piece:
    if has_field(record, "t0"):
        times, per_s = (field(record, "t0"), field(record, "t1")), 100
    else:
        times, per_s = (field(field(record, "offsets"), "from"), field(field(record, "offsets"), "to")), 1000
    start, end = (time / per_s if isinstance(time, Real) else None for time in times)
    return Piece.of(text, start, end)


def _rebuilt(segment: Any, units: Sequence[Piece]) -> Any:
    said = [unit for unit in units if any(map(str.isalnum, unit.text))] or units
    start, end = said[0].start, said[-1].end
    if start is None or end is None:
        return segment
    segment = _moved(segment, start, end)
    if speaker := main_speaker([unit.speaker for unit in said]):
        segment = changed(segment, speaker=speaker)
    tokens = field(segment, "tokens") or ()
    if not any(isinstance(token, Mapping) for token in tokens):
        return segment
    # Marks and special tokens stay inside their segment.
    spans = ([min(max(time or 0.0, start), end) for time in (unit.start, unit.end)] for unit in units)
    return changed(segment, tokens=[_moved(t, *next(spans)) if isinstance(t, Mapping) else t for t in tokens])


def _moved(record: Any, start: float, end: float) -> Any:
    """Copy a record with the new times, in each of the forms that it has."""
    forms = {
        "offsets": {"from": round(1000 * start), "to": round(1000 * end)},
        "timestamps": {"from": format_time(start, point=","), "to": format_time(end, point=",")},
        "t0": round(100 * start),
        "t1": round(100 * end),
    }
    return changed(record, **{name: value for name, value in forms.items() if has_field(record, name)})
