"""Split a request into one for each channel that has speakers, and merge the results."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from operator import attrgetter

from aligner.base.strings import some
from aligner.engine.request import Request
from aligner.engine.speakers import policy
from aligner.engine.speakers.channels import Channels
from aligner.errors import AudioError, TranscriptError, option
from aligner.result import Alignment, Line, ScoreMap, Word, words_by_line
from aligner.text.speakers import speakers_of
from aligner.text.transcript import Transcript
from aligner.text.words import split_words

_log = logging.getLogger("aligner")


def split_by_channel(request: Request) -> list[Request]:
    """Make a request for each channel that has speakers, or keep the one request if all share the mix."""
    transcript, named = request.transcript, request.choices.speakers or {}
    if not (named or (transcript and transcript.may_overlap)):
        return [request]
    channels = None
    if transcript and named:
        transcript = _with_speakers(transcript)
        named = _as_typed(named, transcript)
    elif transcript and request.recording.n_channels > 1 and len(spans := _spans_of(transcript)) > 1:
        channels = Channels.of(request.recording)
        named = {who: channel + 1 for who, channel in channels.pair(spans).items()}
    elif len(set(named.values())) < len(named):
        raise TranscriptError(f"{request.recording.name}: with no transcript, each speaker needs a channel to themself")
    request = replace(request.with_choices(speakers=named), transcript=transcript)
    if not named or request.recording.n_channels == 1:
        return [request]

    channels, used, voices = channels or Channels.of(request.recording), sorted(set(named.values())), []
    if not transcript:
        _check_apart(channels, used)
    split = split_words(transcript.text, transcript.seams) if transcript else None
    for channel in used:
        recording = channels.alone(channel - 1, [other - 1 for other in used if other != channel], not transcript)
        own = None
        if transcript and split:  # Lines with no speaker, such as a title, are sought on the first channel.
            rows = [i for i, line in enumerate(transcript.lines) if named.get(line.speaker or "", used[0]) == channel]
            spans_s = tuple(transcript.spans[i] for i in rows) if transcript.spans else ()
            own = replace(transcript.part([transcript.lines[i] for i in rows], split), spans=spans_s)
        voices.append(replace(request, recording=recording, transcript=own, decoded=None))
    return voices


def _check_apart(channels: Channels, used: Sequence[int]) -> None:
    """Refuse channels that hold one mix about as loudly: each speaker would be given every word."""
    for one, other in combinations(used, 2):
        gain = channels.gain_of_copy(one - 1, other - 1)
        if gain is not None and abs(gain) < policy.APART_DB:
            raise AudioError(
                f"{channels.recording.name}: channels {one} and {other} hold the same sound, so {option('speaker')} "
                f"cannot tell who speaks; use {option('diarize')}"
            )


def merge(request: Request, voices: Sequence[Request], results: Sequence[Alignment]) -> Alignment:
    """Join the results of the `voices`, one for each channel, into the result of the whole request."""
    channels = voices[0].choices.speakers or {}
    if not channels or (request.transcript and len(channels) > 1 and request.recording.n_channels == 1):
        return results[0]
    owners = _sole_speakers(channels)
    if not request.transcript:
        results = _in_one_text(results, owners)
    fullest = max(results, key=lambda result: sum(word.start is not None for word in result.words))
    words = sorted((word for result in results for word in result.words), key=attrgetter("char_start"))
    gaps = [gap for result in results for gap in result.untranscribed]
    fillers = [replace(one, speaker=who) for result, who in zip(results, owners, strict=True) for one in result.fillers]
    heard = [result for result in results if result.words or result.untranscribed]  # a silent channel has no say
    verdicts = {result.verdict for result in heard or results}
    warnings: tuple[str, ...] = ()
    if verdicts == {"mismatch"} and len(results) > 1 and request.may_overlap:
        warnings = ("no channel holds its speaker's words",)
        _log.warning("%s: %s; does %s swap them?", request.recording.name, warnings[0], option("speaker"))
    return replace(
        fullest,
        verdict=verdicts.pop() if len(verdicts) == 1 else "partial",
        words=tuple(words),
        lines=tuple(sorted(_lines_of(results, fullest.language), key=attrgetter("char_start"))),
        untranscribed=tuple(sorted(gaps, key=attrgetter("start"))),
        fillers=tuple(sorted(fillers, key=attrgetter("start"))),
        scores=tuple(sorted(_score_maps_of(results, words), key=attrgetter("start_s"))),
        warnings=warnings,
    )


def _sole_speakers(channels: Mapping[str, int]) -> list[str | None]:
    """Name the speaker on each channel that is used, or None where several share it."""
    sharing = [[who for who in channels if channels[who] == channel] for channel in sorted(set(channels.values()))]
    return [names[0] if len(names) == 1 else None for names in sharing]


def _lines_of(results: Sequence[Alignment], language: str) -> list[Line]:
    """Gather the lines. Each names its language, unless all are in that of the whole result."""
    lines = [replace(line, language=line.language or result.language) for result in results for line in result.lines]
    if {line.language for line in lines} == {language}:
        return [replace(line, language=None) for line in lines]
    return lines


def _score_maps_of(results: Sequence[Alignment], words: Sequence[Word]) -> Iterator[ScoreMap]:
    """Renumber the rows of each result's score maps for the merged `words`."""
    place = {word.char_start: i for i, word in enumerate(words)}
    for result in results:
        for scores in result.scores:
            rows = (None if i is None else place[result.words[i].char_start] for i in scores.row_words)
            yield replace(scores, row_words=tuple(rows))


def _with_speakers(transcript: Transcript) -> Transcript:
    """Every label counts, though it may turn out to be read aloud."""
    _, notes, signs = split_words(transcript.text, transcript.seams)
    labels = [Word("", None, None, None, "note", *span) for span in (*notes.values(), *signs)]
    each = zip(transcript.lines, speakers_of(transcript.lines, labels), strict=True)
    return replace(transcript, lines=tuple(replace(line, speaker=speaker) for line, speaker in each))


def _as_typed(named: Mapping[str, int], transcript: Transcript) -> dict[str, int]:
    """The channels by the transcript's own names, whose case may differ. A batch may name more than one file has."""
    speakers = list(dict.fromkeys(line.speaker for line in transcript.lines if line.speaker))
    folded = {who.casefold().rstrip(":"): channel for who, channel in named.items()}
    found = {who: channel for who in speakers if (channel := named.get(who) or folded.get(who.casefold()))}
    flag = option("speaker")
    if not speakers:
        raise TranscriptError(
            f'{transcript.name}: it names no speakers for {flag}; start each turn as in "HOST: Hello"'
        )
    if missing := [who for who in speakers if who not in found]:
        given = some(list(named))
        raise TranscriptError(f"{transcript.name}: {flag} gives no channel for {some(missing)}, only for {given}")
    return found


def _spans_of(transcript: Transcript) -> dict[str, list[tuple[float, float]]]:
    spans: dict[str, list[tuple[float, float]]] = {}
    for line, span in zip(transcript.lines, transcript.spans, strict=True):
        spans.setdefault(line.speaker or "", []).append(span)
    return spans


def _in_one_text(results: Sequence[Alignment], speakers: Sequence[str | None]) -> list[Alignment]:
    """Transcriptions of several channels, with their lines in the order of time in a text that they share."""
    turns = [
        (line, own, number)
        for number, result in enumerate(results)
        for line, own in zip(result.lines, words_by_line(result), strict=True)
    ]
    turns.sort(key=lambda turn: turn[0].start or 0)
    lines: list[list[Line]] = [[] for _ in results]
    words, at = [list(result.words) for result in results], 0
    for line, own, number in turns:
        shift, end = at - line.char_start, at + len(line.text)
        lines[number].append(replace(line, char_start=at, char_end=end, speaker=speakers[number]))
        for i, word in zip(own, words[number][own.start : own.stop], strict=True):
            words[number][i] = replace(word, char_start=word.char_start + shift, char_end=word.char_end + shift)
        at = end + 1
    text = "".join(f"{line.text}\n" for line, *_ in turns)
    return [replace(one, text=text, words=tuple(words[i]), lines=tuple(lines[i])) for i, one in enumerate(results)]
