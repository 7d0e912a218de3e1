"""A language for each line, where the text and the sound both say that lines differ."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from aligner.engine.model.language import votes_alone
from aligner.engine.model.padding import Padding
from aligner.engine.model.windows import FRAME_S, Windows
from aligner.engine.speakers import policy
from aligner.formats.results.columns import line_at
from aligner.result import Alignment, Line
from aligner.text.language import has_telling_letters, is_plain_english, text_scores
from aligner.text.transcript import Transcript

_LONGEST_S = 6.0  # of a line's sound


def with_line_languages(
    results: Sequence[Alignment], transcripts: Sequence[Transcript], windows: Windows
) -> list[Alignment]:
    """Label the lines that are in another language. Each recording of `windows` has a result and a transcript."""
    vocabulary, bounds, changed = windows.model.vocabulary, windows.bounds, list(results)
    codes = list(vocabulary.languages)
    suspects = [
        (number, *found)
        for number, result in enumerate(results)
        if len(transcripts[number].lines) > 1
        and result.verdict != "mismatch"
        and vocabulary.multilingual
        and result.language in codes
        and not transcripts[number].lines[0].language  # as it is where transcribing has followed the languages
        for found in _suspects(result, transcripts[number].lines, codes)
    ]
    if not suspects:
        return changed
    numbers, rows, by_text = zip(*suspects, strict=True)
    times = np.array([(line.start, line.end) for n, row, _ in suspects for line in [results[n].lines[row]]], float)
    frames = bounds[list(numbers), None] + (times / FRAME_S).astype(int)
    frames = frames.clip(*windows.frames[windows.at(frames.sum(1) // 2)].T[..., None])
    frames[:, 1] = frames[:, 1].clip(frames[:, 0] + 1, frames[:, 0] + round(_LONGEST_S / FRAME_S))
    by_sound = votes_alone(windows, frames, Padding.CUT if windows.model.hears_language_in_parts else None)

    foreign: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for number, row, text, sound in zip(numbers, rows, by_text, by_sound, strict=True):
        if (best := _other_language(text, sound, codes.index(results[number].language))) is not None:
            foreign[number][row] = codes[best]
    for number, found in foreign.items():
        changed[number] = replace(results[number], lines=tuple(_labelled(results[number], found)))
    return changed


def _other_language(text: np.ndarray, sound: np.ndarray, main: int) -> int | None:
    """From each language's score by the text, and its log probability by the sound."""
    best = int((text + sound).argmax())
    if min(text[best] - text[main], sound[best] - sound[main]) >= policy.OTHER_LANGUAGE and sound[best] > -1:
        return best
    best = int(np.where(text > text.max() - 1, text + sound, -np.inf).argmax())
    is_unclear = sound[main] < -1 and sound.max() < -0.2
    return best if is_unclear and text[best] - text[main] >= policy.PLAINLY_OTHER else None


def _suspects(result: Alignment, typed: Sequence[Line], codes: list[str]) -> Iterator[tuple[int, np.ndarray]]:
    """The spoken lines whose text is likelier to be in another language, with its score for each."""
    for row, untimed in enumerate(typed):
        if result.language == "en" and is_plain_english(untimed.text):
            continue
        if _can_tell(line := line_at(result, row)):
            scores = text_scores(codes, line.text.removeprefix(line.speaker or ""))
            if scores.max() - scores[codes.index(result.language)] >= policy.OTHER_LANGUAGE:
                yield row, scores


def _can_tell(line: Line) -> bool:
    is_long = (line.end or 0) - (line.start or 0) >= policy.SHORTEST_TELLING_S
    return is_long and has_telling_letters(line.text)


def _labelled(result: Alignment, foreign: dict[int, str]) -> Iterator[Line]:
    """A line that is too short to tell is in its speaker's usual language."""
    usual: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for row, line in enumerate(result.lines):
        if _can_tell(line) and line.speaker:
            usual[line.speaker][foreign.get(row, result.language)] += 1
    for row, line in enumerate(result.lines):
        own = None if _can_tell(line) else usual[line.speaker]
        yield replace(line, language=own.most_common(1)[0][0] if own else foreign.get(row, result.language))
