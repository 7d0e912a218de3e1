"""Put a finished job's windows together as an Alignment, and give its verdict."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from aligner.dealing.deal import EXACT, FILLER, SUPPORTED
from aligner.dealing.review import Hand, runs
from aligner.dealing.words import Text
from aligner.job import Job
from aligner.records import quick_maker
from aligner.result import Alignment, Line, ScoreMap, Untranscribed, Word
from aligner.text.speakers import speakers_of

_SHORTEST_HEARD_S = 0.3  # of speech, for words that were heard and are not in the text
_SHORTEST_UNHEARD_S = 0.8  # of speech in which no words were made out
_SAME_STRETCH_S = 2.0
_HARDLY_ANY = 0.1
_MANY_DOUBTS = 0.25

_Measure = tuple[float, float, float, bool, float]  # start, end, confidence, whether it is sure, and vouched seconds
_new_word, _new_line = quick_maker(Word), quick_maker(Line)


def assemble(jobs: Sequence[Job], threshold: float, made_with: dict[str, Any]) -> list[Alignment]:
    measures = _measures(jobs, threshold)
    return [_alignment(job, measures, threshold, made_with) for job in jobs]


def _measures(jobs: Sequence[Job], threshold: float) -> Iterator[_Measure]:
    """For each entry of each timed hand, in order."""
    timed = [(hand, job.duration_s) for job in jobs for hand in job.hands if hand.timed]
    if not timed:
        return iter(())
    counts = [len(hand.entries) for hand, _ in timed]
    offsets, durations = np.repeat([(hand.window.start_s, duration_s) for hand, duration_s in timed], counts, 0).T
    starts, ends = np.minimum((np.concatenate([hand.times for hand, _ in timed]).T + offsets).round(3), durations)
    confidence = np.concatenate([hand.timed.confidence for hand, _ in timed if hand.timed]).astype(float).round(4)
    bases = np.array([entry.basis for hand, _ in timed for entry in hand.entries])
    sure = (confidence >= threshold) | ((bases == EXACT) & (confidence >= threshold / 4))
    vouched_s = (ends - starts) * (sure | (bases <= SUPPORTED))
    return zip(starts.tolist(), ends.tolist(), confidence.tolist(), sure.tolist(), vouched_s.tolist(), strict=True)


def _alignment(job: Job, measures: Iterator[_Measure], threshold: float, made_with: dict[str, Any]) -> Alignment:
    """Takes the job's own measures from the iterator."""
    assert job.text
    text, typed, timed, vouched_s = job.text, job.text.transcript.text, {}, 0.0
    for hand in job.hands:
        for entry, (start, end, confidence, sure, own_s) in zip(hand.entries, measures, strict=False):
            if entry.index != FILLER:
                (first, stop, _), status = text.words[entry.index], "aligned" if sure else "uncertain"
                timed[entry.index] = _new_word(typed[first:stop], start, end, confidence, status, first, stop)
                vouched_s += own_s
    words = list(timed.values())
    untranscribed = _untranscribed(job.hands, threshold, words)
    if len(timed) < len(text.words) or text.signs:
        words = sorted([*words, *_untimed(text, timed.keys())], key=lambda word: word.char_start)
    verdict = _verdict(words, untranscribed, vouched_s) if job.transcript else "partial" if untranscribed else "match"
    return Alignment(
        audio=job.recording.path,
        language=job.language,
        duration=job.duration_s,
        verdict=verdict,
        made_with=made_with | job.picked,
        text=text.transcript.text,
        words=tuple(words),
        lines=tuple(_lines(text.transcript.lines, words)),
        untranscribed=tuple(untranscribed),
        source=text.transcript.source,
        scores=tuple(_score_maps(job.hands, text, words)) if job.keep_scores else (),
    )


def _untimed(text: Text, timed: Collection[int]) -> Iterator[Word]:
    """A label or bracket that nobody reads out becomes one note."""
    typed = text.transcript.text
    read_aloud = {text.notes.get(i) for i in timed}
    for start, end in {*text.notes.values(), *text.signs}.difference(read_aloud):
        yield Word(typed[start:end], None, None, None, "note", start, end)
    for i, (start, end, _) in enumerate(text.words):
        if i not in timed and (i not in text.notes or text.notes[i] in read_aloud):
            yield Word(typed[start:end], None, None, 0.0, "unspoken", start, end)


def _lines(lines: Sequence[Line], words: Sequence[Word]) -> Iterator[Line]:
    starts = [word.char_start for word in words]
    for line, speaker in zip(lines, speakers_of(lines, words), strict=True):
        own = words[bisect_left(starts, line.char_start) : bisect_left(starts, line.char_end)]
        spoken = [word for word in own if word.start is not None]
        start, end = (spoken[0].start, spoken[-1].end) if spoken else (None, None)
        yield _new_line(line.text, start, end, line.char_start, line.char_end, speaker, line.source)


def _untranscribed(hands: Sequence[Hand], threshold: float, timed: Sequence[Word]) -> list[Untranscribed]:
    """Filler that lies on speech, and speech with no word on it, joined where no word of the text comes between."""
    found = []
    for hand in hands:
        here = [(start, end, "") for start, end in hand.uncovered(_SHORTEST_UNHEARD_S)]
        filler = [row for row, entry in enumerate(hand.entries) if entry.index == FILLER]
        for run in runs(filler) if filler else ():
            rows = [row for row in run if 3 * hand.speech_s(*hand.times[row]) > np.ptp(hand.times[row])]
            if not (rows and hand.timed):
                continue
            speech_s = sum(hand.speech_s(*hand.times[row]) for row in rows)
            sure = hand.timed.confidence[rows].mean() >= threshold
            if speech_s >= (_SHORTEST_HEARD_S if sure else _SHORTEST_UNHEARD_S):
                here += [(hand.times[row, 0], hand.times[row, 1], hand.entries[row].typed) for row in rows]
        found += [(hand.window.start_s + start, hand.window.start_s + end, heard) for start, end, heard in sorted(here)]
    joined: list[Untranscribed] = []
    word_starts = [word.start or 0 for word in timed] if found else []
    for start, end, heard in found:
        start, end = round(float(start), 3), round(float(end), 3)
        near = joined and start - joined[-1].end < _SAME_STRETCH_S
        if near and bisect_left(word_starts, joined[-1].start) == bisect_left(word_starts, start):
            joined[-1] = Untranscribed(joined[-1].start, end, (joined[-1].text + heard).strip())
        else:
            joined.append(Untranscribed(start, end, heard.strip()))
    return joined


def _verdict(words: Sequence[Word], untranscribed: Sequence[Untranscribed], vouched_s: float) -> str:
    """`vouched_s` is the time under words that the sound bears out, as against words that were only forced on it."""
    statuses = [word.status for word in words if word.status != "note"]
    speech_s = sum([(w.end or 0) - (w.start or 0) for w in words] + [u.end - u.start for u in untranscribed])
    if (statuses or untranscribed) and vouched_s <= _HARDLY_ANY * speech_s:
        return "mismatch"
    doubtful = statuses.count("uncertain") > max(2, _MANY_DOUBTS * len(statuses))
    return "partial" if untranscribed or doubtful or "unspoken" in statuses else "match"


def _score_maps(hands: Sequence[Hand], text: Text, words: Sequence[Word]) -> Iterator[ScoreMap]:
    place = {word.char_start: i for i, word in enumerate(words)}
    for hand in hands:
        if hand.timed and (scores := hand.timed.scores):
            owners = [None if entry.index == FILLER else place[text.words[entry.index][0]] for entry in hand.entries]
            rows = tuple(None if word < 0 else owners[word] for word in scores.words)
            yield ScoreMap(hand.window.start_s, scores.step_s, scores.values, rows)
