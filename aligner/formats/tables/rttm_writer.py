"""NIST's RTTM: who speaks when."""

from aligner.formats.request import Request
from aligner.formats.tables.writer import channel_of, recording_of, token
from aligner.result import Alignment, words_by_line

_PAUSE_S = 0.3  # ends a turn, as in NIST's evaluations


def render(alignment: Alignment, request: Request) -> str:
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
