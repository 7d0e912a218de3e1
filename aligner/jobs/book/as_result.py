"""What a recording reads of the book, as a result with a line for each sentence. `from_result.py` reads it back."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import takewhile

from aligner.formats.results.columns import with_notes, with_times
from aligner.formats.results.verdict import verdict_of
from aligner.jobs.book.anchors import Anchor
from aligner.jobs.book.claims import Claim
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.script import Script
from aligner.result import Alignment, Untranscribed, Word
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

_NEAR = 10  # unread sentences on each side of those that are read, so that a person can time one that was missed
_GUESSED = 0.5  # the confidence of a heading's words, which share out the time of what was heard


def as_result(narration: Narration, script: Script, read: Container[int], run: int) -> Alignment:
    """`read` has the sentences that any recording reads. `run` counts the runs that have added recordings."""
    claims = {claim.sentence: claim for claim in narration.claims}
    sentences = list(dict.fromkeys(near for sentence in claims for near in _with_unread(sentence, script, read)))
    typed = Transcript.plain("\n".join(map(script.text, sentences)))
    words = [
        replace(word, char_start=word.char_start + line.char_start, char_end=word.char_end + line.char_start)
        for sentence, line in zip(sentences, typed.lines, strict=True)
        for word in _words(line.text, claims.get(sentence), narration.duration_s)
    ]
    lines = [
        replace(line, extra=Anchor.of(sentence, script).as_extra())
        for sentence, line in zip(sentences, with_times(typed.lines, words), strict=True)
    ]
    asides = [
        Untranscribed(*_rounded(aside.start, aside.end, narration.duration_s), aside.text) for aside in narration.asides
    ]
    read_s = sum(claim.end - claim.start for claim in narration.claims)
    share = read_s / max(read_s + sum(aside.end - aside.start for aside in asides), 1e-3)
    return Alignment(
        audio=None,
        language=narration.language,
        duration=round(narration.duration_s, 3),
        verdict=verdict_of(words, asides, share) if claims else "mismatch",
        made_with=narration.made_with,
        text=typed.text,
        words=tuple(words),
        lines=tuple(lines),
        untranscribed=tuple(asides),
        source={"format": "epub", "run": run},
    )


def _with_unread(sentence: int, script: Script, read: Container[int]) -> list[int]:
    """List a sentence between the unread ones that adjoin it on its page."""
    page = script.chapters[script.chapter[sentence]].sentences

    def unread(step: int) -> Iterator[int]:
        others = range(sentence + step, sentence + step * (_NEAR + 1), step)
        return takewhile(lambda other: other in page and other not in read, others)

    return sorted([*unread(-1), sentence, *unread(1)])


def _words(text: str, claim: Claim | None, duration_s: float) -> list[Word]:
    """Make a sentence's words, of which a claim has only the timed ones."""
    spans, notes, signs = split_words(text)
    timed = list(_timed(text, claim, duration_s)) if claim else []
    is_timed = {at for word in timed for at in range(word.char_start, word.char_end)}
    untimed = [
        Word(text[start:end], None, None, 0.0, "unspoken", start, end)
        for start, end, _ in spans
        if is_timed.isdisjoint(range(start, end))
    ]
    words, note_at = [*timed, *untimed], {spans[row][0]: list(note) for row, note in notes.items()}
    signs = [sign for sign in signs if is_timed.isdisjoint(range(*sign))]
    return with_notes(text, words, [note_at.get(word.char_start, [-1, -1]) for word in words], signs)


def _timed(text: str, claim: Claim, duration_s: float) -> Iterator[Word]:
    for row, (first, after, start, end) in enumerate(claim.words.tolist()):
        if claim.confidences is None:
            confidence, status = _GUESSED, "uncertain"
        else:
            confidence, status = float(claim.confidences[row]), "uncertain" if row in claim.doubts else "aligned"
        span, times = (int(first), int(after)), _rounded(start, end, duration_s)
        yield Word(text[slice(*span)], *times, confidence, status, *span, heard=claim.doubts.get(row))


def _rounded(start: float, end: float, duration_s: float) -> tuple[float, float]:
    return round(min(start, end, duration_s), 3), round(min(end, duration_s), 3)
