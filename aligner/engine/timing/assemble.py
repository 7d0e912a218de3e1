"""Make each recording's Alignment, with its statuses, untranscribed speech and verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from aligner.engine.matching.match import Match
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.policy import Policy
from aligner.engine.request import Request
from aligner.engine.table import covered, objects, runs_within, stretches, sums
from aligner.engine.timing.review import uncovered_speech
from aligner.engine.timing.tables import EXTRA, FALSE_START, TimedWords, is_stumble
from aligner.engine.words import Words
from aligner.formats.results.columns import WordColumns, with_notes, with_times
from aligner.formats.results.verdict import verdict_of_statuses
from aligner.result import Alignment, Filler, ScoreMap, Untranscribed, Word, deferred


def assemble(
    requests: Sequence[Request],
    match: Match,
    timed: TimedWords,
    hesitations: np.ndarray,
    threshold: float,
    made_with: dict[str, Any],
    policy: Policy,
) -> list[Alignment]:
    """Make a result for each request. A word whose confidence is under `threshold` is uncertain.

    `hesitations` [fillers, 2] are in seconds on the windows' axis.
    """
    words, windows = match.words, match.windows
    origins_s, n = windows.bounds[:-1] * FRAME_S, len(requests)
    durations_s = np.bincount(windows.recording, windows.duration_s).round(3)
    own = timed[(timed.word >= 0) & ~np.isnan(timed.times[:, 0])]
    recording, confidence = words.recording[own.word], own.confidence.round(4)
    times = np.minimum((own.times - origins_s[recording, None]).round(3), durations_s[recording, None])
    sure = confidence >= threshold
    found = np.full((5, len(words)), np.array([None, None, 0.0, "unspoken", None], object)[:, None])
    found[:4, own.word] = *times.T, confidence, objects(["uncertain", "aligned"])[sure.astype(int)]
    found[4, own.word[~sure]] = own.heard[~sure]
    columns = [*words.chars.T.tolist(), *found.tolist()]

    hesitant = (hesitations / FRAME_S).round().astype(int)
    speech = match.emissions.speech & ~covered(hesitant, len(match.emissions.speech))
    gaps = _untranscribed(timed, own, windows, speech, durations_s, policy)
    fillers: list[tuple[Filler, ...]] = [()] * n
    for i, span in zip(windows.recording[windows.at(hesitant[:, 0])].tolist(), hesitations, strict=True):
        fillers[i] += (Filler(*np.minimum((span - origins_s[i]).round(3), durations_s[i]).tolist()),)
    timed_s = np.bincount(recording, np.diff(times)[:, 0], n)
    vouched_s = np.bincount(recording, np.diff(times)[:, 0] * (sure | (own.gain > policy.plain_gain)), n)
    in_notes = np.bincount(words.recording, words.note[:, 0] >= 0, n).tolist()
    is_reordered, has_moves = (_goes_back(words, rows, n) for rows in (np.arange(len(words)), own.word))
    speech_s = timed_s + [sum(gap.end - gap.start for gap in own) if own else 0 for own in gaps]
    shares = (vouched_s / np.maximum(speech_s, FRAME_S)).tolist()
    results, bounds = [], words.bounds.tolist()
    for i, (request, transcript) in enumerate(zip(requests, words.transcripts, strict=True)):
        text, rows = transcript.text, slice(bounds[i], bounds[i + 1])
        own_columns = WordColumns(text, transcript.lines, *[column[rows] for column in columns])
        made, statuses = None, own_columns.status
        if in_notes[i] or words.signs[i] or is_reordered[i] or request.keep_scores:
            made = with_notes(text, own_columns.words(), words.note[rows].tolist(), words.signs[i])
            statuses = [word.status for word in made]
        if request.transcript:
            verdict = verdict_of_statuses(statuses, gaps[i], shares[i])
        else:  # where no word was heard, there is no text to match
            verdict = "match" if statuses and not gaps[i] else "partial"
        known: dict[str, Any] = {
            "audio": request.recording.path,
            "language": match.languages[i],
            "duration": float(durations_s[i]),
            "verdict": "partial" if has_moves[i] and verdict == "match" else verdict,
            "made_with": made_with | request.choices.made_with(),
            "text": text,
            "untranscribed": gaps[i],
            "fillers": fillers[i],
            "source": transcript.source,
        }
        if made is None:
            results.append(deferred(own_columns.words_and_lines, known))
            continue
        if request.keep_scores:
            known["scores"] = tuple(_score_maps(i, words, windows, timed, made))
        results.append(Alignment(words=tuple(made), lines=tuple(with_times(transcript.lines, made)), **known))
    return results


def _goes_back(words: Words, rows: np.ndarray, n_recordings: int) -> list[bool]:
    """Tell for each recording whether these rows of the words ever go back in its text."""
    recording = words.recording[rows]
    is_back = (np.diff(words.chars[rows, 0]) < 0) & (np.diff(recording) == 0)
    return (np.bincount(recording[1:][is_back], minlength=n_recordings) > 0).tolist()


def _untranscribed(
    timed: TimedWords, own: TimedWords, windows: Windows, speech: np.ndarray, durations_s: np.ndarray, policy: Policy
) -> list[tuple[Untranscribed, ...]]:
    """For each recording, extra words and speech with no word, joined where none of the text's `own` is between.

    A take that the speaker goes back over stands alone, however short it is.
    """
    repeats = timed[is_stumble(timed.word) & ~np.isnan(timed.times[:, 0])]
    bounds, extra = windows.bounds, timed[(timed.word == EXTRA) & ~np.isnan(timed.times[:, 0])]
    unheard = uncovered_speech(timed, speech, bounds[1:] - 1, policy.shortest_unheard_s, policy)
    walls = covered(np.vstack([own.frames, repeats.frames, bounds[1:, None] - [1, 0]]), len(speech))
    spans = stretches(covered(np.vstack([extra.frames, unheard]), len(speech)), walls, policy.same_stretch_s / FRAME_S)
    spans = spans[sums(speech, spans) * FRAME_S >= policy.shortest_heard_s]
    found: list[tuple[Untranscribed, ...]] = [()] * len(durations_s)
    held = np.searchsorted(extra.frames[:, 0], spans).tolist()
    for span, (first, after), i in zip(spans, held, windows.recording[windows.at(spans[:, 0])], strict=True):
        start, end = np.minimum(((span - bounds[i]) * FRAME_S).round(3), durations_s[i]).tolist()
        found[i] += (Untranscribed(start, end, "".join(extra.typed[first:after]).strip()),)
    if not len(repeats):
        return found
    for window, part in stumbles_of(timed):
        i = windows.recording[window]
        times = np.array([part.start, part.end]) - bounds[i] * FRAME_S
        start, end = np.minimum(times.round(3), durations_s[i]).tolist()
        found[i] += (replace(part, start=start, end=end),)
    return [tuple(sorted(own, key=attrgetter("start"))) for own in found]


def stumbles_of(timed: TimedWords) -> Iterator[tuple[int, Untranscribed]]:
    """Yield each take that the speaker goes back over, with its window. Its times are on the windows' axis."""
    is_timed = is_stumble(timed.word) & ~np.isnan(timed.times[:, 0])
    ends_take = np.zeros(len(timed), bool)
    ends_take[is_timed] = [bool(word.mark) for word in timed.spelling[is_timed]]
    for first, after in runs_within(is_timed, ends_take.cumsum() - ends_take).tolist():
        kind = "false_start" if timed.word[first] == FALSE_START else "repeat"
        start, end, text = timed.times[first, 0], timed.times[after - 1, 1], "".join(timed.typed[first:after])
        yield int(timed.window[first]), Untranscribed(float(start), float(end), text.strip(), kind=kind)


def doubted(word: Word, threshold: float) -> Word:
    """Make a timed word uncertain: one that may be anywhere near is no likelier right than wrong."""
    if word.confidence is None or word.start is None:
        return word
    return replace(word, confidence=round(min(word.confidence / 2, threshold / 2), 4), status="uncertain")


def with_damage(result: Alignment, request: Request, threshold: float) -> Alignment:
    """Add the warnings about the recording, and doubt the words whose times its damage may have changed."""
    if not (warnings := request.warnings):
        return result
    spans = np.array(request.recording.unsure).reshape(-1, 2)

    def is_unsure(word: Word) -> bool:
        return word.start is not None and bool(((spans[:, 0] < word.end) & (word.start < spans[:, 1])).any())

    words = tuple(doubted(word, threshold) if is_unsure(word) else word for word in result.words)
    verdict = "partial" if result.verdict == "match" and words != result.words else result.verdict
    return replace(result, verdict=verdict, words=words, warnings=warnings + result.warnings)


def _score_maps(
    recording: int, words: Words, windows: Windows, timed: TimedWords, made: Sequence[Word]
) -> Iterator[ScoreMap]:
    place = {word.char_start: i for i, word in enumerate(made) if word.start is not None}
    for window in np.flatnonzero(windows.recording == recording).tolist():
        if scores := timed.scores.get(window):
            own = timed.word[slice(*np.searchsorted(timed.window, [window, window + 1]))].tolist()
            owners = [None if word < 0 else place.get(words.chars[word, 0]) for word in own]
            start_s = round(float(windows.frames[window, 0] - windows.bounds[recording]) * FRAME_S, 3)
            yield ScoreMap(
                start_s, scores.step_s, scores.values, tuple(None if i < 0 else owners[i] for i in scores.words)
            )
