"""What became of each part of the book and of its recordings."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from aligner.base.strings import count, excerpt, one_line, squeeze
from aligner.base.timestamps import format_time
from aligner.formats.epub.furniture import CONTENTS, FOOTNOTE
from aligner.jobs.book.script import Chapter, Script
from aligner.jobs.book.settle import Settled

_QUOTED = 60  # characters


def listing(script: Script, settled: Settled, names: Sequence[str]) -> Iterator[str]:
    """`names` are the recordings'."""
    sections = {
        "Read aloud:": [row for chapter in script.chapters for row in _read(chapter, settled, names)],
        "Text passed over:": [row for chapter in script.chapters for row in _unread(chapter, script, settled)],
        "Speech passed over:": list(_asides(settled, names)),
    }
    for title, rows in sections.items():
        yield from [title] * bool(rows)
        yield from (f"  {one_line(row)}" for row in rows)


def _read(chapter: Chapter, settled: Settled, names: Sequence[str]) -> Iterator[str]:
    spoken = [settled.sentences[number] for number in chapter.sentences if number in settled.sentences]
    for recording, own in groupby(spoken, lambda one: one.recording):
        run = list(own)
        share = f"{len(run):,} of {count(len(chapter.sentences), 'sentence')}"
        yield f"{chapter.path}: {names[recording]} {_span(run[0].start, run[-1].end)}, {share}"


def _unread(chapter: Chapter, script: Script, settled: Settled) -> Iterator[str]:
    if not chapter.sentences and chapter.text:
        yield f"{chapter.path}: outside the reading order: {_quote(chapter.text)}"
    for is_read, own in groupby(chapter.sentences, settled.sentences.__contains__):
        run = list(own)
        if is_read:
            for sentence in run:
                for first, after in settled.sentences[sentence].unread:
                    yield f"{chapter.path}: part of a sentence: {_quote(script.text(sentence)[first:after])}"
        else:
            share = "all of it" if len(run) == len(chapter.sentences) else count(len(run), "sentence")
            yield f"{chapter.path}: {share}: {_quote(' '.join(map(script.text, run[:_QUOTED])))}"
    if notes := chapter.passed_over[FOOTNOTE]:
        yield f"{chapter.path}: {count(len(notes), FOOTNOTE)}: {_quote(' '.join(notes))}"
    if chapter.passed_over[CONTENTS]:
        yield f"{chapter.path}: a {CONTENTS}"


def _asides(settled: Settled, names: Sequence[str]) -> Iterator[str]:
    used = settled.recordings()
    for number, (name, asides) in enumerate(zip(names, settled.passed_over, strict=True)):
        if number in used:
            yield from (f"{name} {_span(aside.start, aside.end)}: {_quote(aside.text)}" for aside in asides)
        else:
            yield f"{name}: all of it, so it is left out: {_quote(' '.join(one.text for one in asides[:_QUOTED]))}"


def _span(start_s: float, end_s: float) -> str:
    tenths = (round(seconds * 1000) // 100 for seconds in (start_s, end_s))  # rounded down
    return "-".join(format_time(n / 10, decimals=1) for n in tenths)


def _quote(text: str) -> str:
    return excerpt(squeeze(text[: 10 * _QUOTED]).strip(), _QUOTED) if text.strip() else "(no words made out)"
