"""Formats with a row for each word or turn: TSV, CSV, CTM, RTTM, Audacity's labels and the terminal's table."""

import io
import re
from collections.abc import Callable, Sequence
from csv import writer
from pathlib import PurePath

from aligner.base.strings import one_line
from aligner.formats.request import Request
from aligner.formats.results.order import spoken_order, with_lines_as_spoken
from aligner.result import Alignment, Phone, Word, words_by_line
from aligner.text.speakers import DIARIZED

_PAUSE_S = 0.3  # ends a turn, as in NIST's evaluations
_OF_PHONES = ("phone", "stress", "tone")


def tsv(alignment: Alignment, request: Request) -> str:
    return _spreadsheet(alignment, "\t", "\n")


def csv(alignment: Alignment, request: Request) -> str:
    return _spreadsheet(alignment, ",", "\r\n")


def ctm(alignment: Alignment, request: Request) -> str:
    return _ctm(alignment, lambda word: [word])


def phone_ctm(alignment: Alignment, request: Request) -> str:
    """Write a CTM of phones, each with its word's confidence."""
    return _ctm(alignment, lambda word: word.phones)


def _ctm(alignment: Alignment, units_of: Callable[[Word], Sequence[Word | Phone]]) -> str:
    """Write a CTM, sorted by channel and then by time as NIST's tools want it."""
    recording, rows = recording_of(alignment), []
    for word, speaker in zip(alignment.words, _speakers(alignment), strict=True):
        channel = channel_of(alignment, speaker)
        confidence = "" if word.confidence is None else f" {word.confidence:.3f}"
        for unit in units_of(word):
            if unit.start is not None and unit.end is not None:
                times = f"{unit.start:.3f} {unit.end - unit.start:.3f}"
                rows.append((channel, unit.start, f"{recording} {channel} {times} {token(unit.text)}{confidence}\n"))
    return "".join(text for *_, text in sorted(rows, key=lambda row: row[:2]))


def audacity(alignment: Alignment, request: Request) -> str:
    """Write a label for each word. In a diarized result, the first of each turn names its speaker."""
    rows, before, speakers = [], None, _speakers(alignment)
    for word, speaker in ((alignment.words[i], speakers[i]) for i in spoken_order(alignment)):
        if word.start is not None:
            name = f"{speaker}: " if speaker and speaker != before and DIARIZED in alignment.made_with else ""
            rows.append(f"{word.start:.6f}\t{word.end:.6f}\t{one_line(name + word.text)}\n")
            before = speaker
    return "".join(rows)


def readable(alignment: Alignment, request: Request) -> str:
    """Write the table for a terminal. The word is last, so that no script's width or direction disturbs a column."""
    rows = [("start", "end", "confidence", "status", "speaker", "word")]
    others = [(part.start, part.end, "untranscribed", "", part.text) for part in alignment.untranscribed]
    others += [(one.start, one.end, "filler", one.speaker or "", "") for one in alignment.fillers]
    heard = [
        (start, (_number(start), _number(end), "-", status, token(speaker) or "-", one_line(text)))
        for start, end, status, speaker, text in sorted(others, reverse=True)
    ]
    speakers = _speakers(alignment)
    for word, speaker in ((alignment.words[i], speakers[i]) for i in spoken_order(alignment)):
        while heard and word.start is not None and heard[-1][0] <= word.start:
            rows.append(heard.pop()[1])
        confidence, who = "-" if word.confidence is None else f"{word.confidence:.2f}", token(speaker or "-")
        start, end = _number(word.start) or "-", _number(word.end) or "-"
        rows.append((start, end, confidence, one_line(word.status), who, one_line(word.text)))
        rows += [(_number(one.start), _number(one.end), "-", "phone", who, _described(one)) for one in word.phones]
    rows.extend(row for _, row in reversed(heard))
    a, b, c, d, e = (max(len(row[column]) for row in rows) for column in range(5))
    named = f"{{4:<{e}}}  " if alignment.made_with.keys() & {"speakers", DIARIZED} else ""
    return "".join(f"{{0:>{a}}}  {{1:>{b}}}  {{2:>{c}}}  {{3:<{d}}}  {named}{{5}}\n".format(*row) for row in rows)


def _described(phone: Phone) -> str:
    marks = filter(None, (phone.stress and f"{phone.stress} stress", phone.tone and f"tone {phone.tone}"))
    return one_line(phone.text + "".join(f"  ({mark})" for mark in marks))


def _spreadsheet(alignment: Alignment, delimiter: str, line_end: str) -> str:
    """Write a row for each word, followed by a row for each of its phones."""
    places = {
        index: (number, inert(line.speaker or ""))
        for number, (line, indices) in enumerate(zip(alignment.lines, words_by_line(alignment), strict=True), 1)
        for index in indices
    }
    phones = [phone for word in alignment.words for phone in word.phones]
    n_more = 3 if any(phone.stress or phone.tone for phone in phones) else 1 if phones else 0
    text = io.StringIO()
    table = writer(text, delimiter=delimiter, lineterminator=line_end)
    table.writerow(("start", "end", "word", "confidence", "status", "line", "speaker", *_OF_PHONES[:n_more]))
    for index, word in enumerate(alignment.words):
        cells, place = (inert(word.text), _number(word.confidence)), places.get(index, ("", ""))
        table.writerow((_number(word.start), _number(word.end), *cells, inert(word.status), *place, *[""] * n_more))
        for phone in word.phones:
            own = [inert(cell or "") for cell in (phone.text, phone.stress, phone.tone)[:n_more]]
            table.writerow((_number(phone.start), _number(phone.end), *cells, "phone", *place, *own))
    return text.getvalue()


def _speakers(alignment: Alignment) -> list[str | None]:
    """Return the speaker of each word."""
    speakers: list[str | None] = [None] * len(alignment.words)
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        speakers[indices.start : indices.stop] = [line.speaker] * len(indices)
    return speakers


def recording_of(alignment: Alignment) -> str:
    return token(PurePath(alignment.audio or "audio").stem).lstrip(";") or "audio"  # ";;" opens a comment


def channel_of(alignment: Alignment, speaker: str | None) -> int:
    channels = alignment.made_with.get("speakers")
    return channel if isinstance(channels, dict) and type(channel := channels.get(speaker)) is int else 1


def inert(text: str) -> str:
    """Put an apostrophe before a formula, and one more before a formula that has some, so that it can be undone."""
    text = one_line(text)
    return f"'{text}" if re.match(r"'*\s*[=+\-@]", text) else text


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def token(text: str) -> str:
    return re.sub(r"\s+", "_", one_line(text))


def rttm(alignment: Alignment, request: Request) -> str:
    alignment = with_lines_as_spoken(alignment)
    turns: dict[str | None, list[list[float]]] = {}
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        own = turns.setdefault(line.speaker, [])
        for word in alignment.words[indices.start : indices.stop]:
            if word.start is not None and word.end is not None:
                if not own or word.start - own[-1][1] >= _PAUSE_S:
                    own.append([word.start, word.end])
                own[-1][1] = word.end
    rows = sorted(((start, end, who) for who, own in turns.items() for start, end in own), key=lambda row: row[:2])
    return "".join(
        f"SPEAKER {recording_of(alignment)} {channel_of(alignment, who)} {start:.3f} {end - start:.3f}"
        f" <NA> <NA> {token(who or 'unnamed')} <NA> <NA>\n"
        for start, end, who in rows
    )
