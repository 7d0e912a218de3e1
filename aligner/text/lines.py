"""Divide a transcript into sentences or paragraphs, in place of the lines that it was typed in."""

from dataclasses import replace
from itertools import groupby

from aligner.errors import TranscriptError, option
from aligner.result import Line
from aligner.text.sentences import find_sentences
from aligner.text.transcript import Transcript
from aligner.text.words import Span
from aligner.text.wrapping import find_paragraphs, find_seams

KINDS = ("typed", "sentences", "paragraphs")
_WITH_TIERS = ("textgrid", "eaf")


def with_lines(transcript: Transcript, kind: str) -> Transcript:
    """Divide the unchanged text into lines of this kind. Subtitles lose their cues, but no line has two speakers."""
    if kind not in KINDS:
        raise TranscriptError(f"{option('lines')} must be one of {', '.join(KINDS)}, not {kind!r}")
    if kind == "typed":
        return transcript
    if (transcript.source or {}).get("format") in _WITH_TIERS:
        raise TranscriptError(f"{transcript.name}: its lines are a tier's intervals; leave out {option('lines')}")
    text, lines = transcript.text, []
    for speaker, (start, end) in _turns(transcript):
        turn = text[start:end]
        spans = find_paragraphs(turn)
        spans = find_sentences(turn, spans) if kind == "sentences" else spans
        lines += [Line(turn[a:b], None, None, start + a, start + b, speaker) for a, b in spans]
    seams = find_seams(text, [(line.char_start, line.char_end) for line in lines])
    return replace(transcript, lines=tuple(lines), source=None, seams=tuple(seams))


def _turns(transcript: Transcript) -> list[tuple[str | None, Span]]:
    turns = [(speaker, list(own)) for speaker, own in groupby(transcript.lines, lambda line: line.speaker)]
    return [(speaker, (own[0].char_start, own[-1].char_end)) for speaker, own in turns]
