"""Fills in the page's template. The transcript is plain HTML, which the script reads its words from."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from pathlib import PurePath
from string import Template

from aligner.errors import OutputError
from aligner.formats.page.clips import CLIP_S, MARGIN_S, encode_sound
from aligner.formats.plain import clock, count, unnamed_speaker, words_by_line
from aligner.formats.request import Request
from aligner.formats.sound import check_length, recording_of
from aligner.result import Alignment, Untranscribed, Word

_SCRIPTS = ("player.js", "transcript.js", "waveform.js", "review.js")
# The browser lays out only the paragraphs in view, so a transcript that is one long line is cut into several.
_PARAGRAPH_WORDS = 120
# The page takes about 15 MB an hour, and a browser has to hold all of it.
_MAX_HOURS = 24
_VERDICTS = {
    "match": "Text matches the audio",
    "partial": "Partial match",
    "mismatch": "The text is not of this audio",
}


def render(alignment: Alignment, request: Request) -> str:
    if alignment.duration > _MAX_HOURS * 3600:
        raise OutputError(f"{request.name}: a review page holds at most {_MAX_HOURS} hours; align it in parts")
    recording = recording_of(alignment, request)
    sound = encode_sound(recording)
    check_length(alignment, request, recording, sound.duration_s)
    data = {
        "duration": sound.duration_s,
        "clipLength": CLIP_S,
        "margin": MARGIN_S,
        "peak": sound.peak,
        "overview": sound.overview,
    }
    style = _asset("page.css")
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    kinds = Counter(map(_kind, alignment.words))
    facts = [_short_clock(alignment.duration), count(kinds.total() - kinds["note"], "word")]
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        title=escape(PurePath(alignment.audio or recording.path or "Alignment").name),
        facts=escape(" · ".join([*facts, alignment.language])),
        verdict_class=alignment.verdict if alignment.verdict in _VERDICTS else "partial",
        verdict=escape(_VERDICTS.get(alignment.verdict, alignment.verdict)),
        uncertain=kinds["uncertain"],
        unspoken=kinds["unspoken"],
        untranscribed=len(alignment.untranscribed),
        language=escape(alignment.language),
        transcript="\n".join(_paragraphs(alignment)),
        data=json.dumps(data, separators=(",", ":")),
        clips="\n".join(f'<script type="text/plain" class="clip">{clip}</script>' for clip in sound.clips),
        style=style,
        script=script,
    )


def _asset(name: str) -> str:
    return files("aligner.formats.page").joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _paragraphs(alignment: Alignment) -> Iterator[str]:
    text, heard = alignment.text, list(reversed(alignment.untranscribed))
    for line, indices in zip(alignment.lines, words_by_line(alignment), strict=True):
        while heard and line.start is not None and heard[-1].start <= line.start:
            yield _paragraph(heard[-1].start, [_heard(heard.pop())])
        parts = [f'<b class="speaker">{escape(speaker)}</b> '] if (speaker := unnamed_speaker(line)) else []
        done, start, n_words = line.char_start, None, 0
        for word in alignment.words[indices.start : indices.stop]:
            parts.append(escape(text[done : word.char_start]))
            at_stop = text[done - 1 : done] in ".!?。！？"
            if n_words >= (_PARAGRAPH_WORDS if at_stop else 2 * _PARAGRAPH_WORDS):
                yield _paragraph(start, parts)
                parts, start, n_words = [], None, 0
            while heard and word.start is not None and heard[-1].start <= word.start:
                parts.append(_heard(heard.pop()) + " ")
            parts.append(_word(word))
            done, start, n_words = word.char_end, word.start if start is None else start, n_words + 1
        yield _paragraph(start, [*parts, escape(text[done : line.char_end])])
    for part in reversed(heard):
        yield _paragraph(part.start, [_heard(part)])


def _paragraph(start: float | None, parts: list[str]) -> str:
    time = "" if start is None else _short_clock(start)
    return f'<div class="line"><time aria-hidden="true">{time}</time><p dir="auto">{"".join(parts)}</p></div>'


def _kind(word: Word) -> str:
    """A status from a later version is shown as a doubt."""
    if word.start is None:
        return "note" if word.status == "note" else "unspoken"
    return "aligned" if word.status == "aligned" else "uncertain"


def _word(word: Word) -> str:
    kind = _kind(word)
    attributes = "" if word.start is None else f' data-start="{word.start:.3f}" data-end="{word.end:.3f}"'
    if word.confidence is not None:
        attributes += f' data-confidence="{word.confidence:.2f}"'
    if role := {"uncertain": "mark", "unspoken": "deletion"}.get(kind):
        attributes += f' role="{role}"'
    return f'<span class="{kind}"{attributes}>{escape(word.text)}</span>'


def _heard(part: Untranscribed) -> str:
    times = f'data-start="{part.start:.3f}" data-end="{part.end:.3f}"'
    return f'<span class="untranscribed" {times} role="insertion">{escape(part.text) or "…"}</span>'


def _short_clock(seconds: float) -> str:
    return clock(int(seconds))[:-4].removeprefix("00:").removeprefix("0")
