"""Cut one result: plan its clips, take their sound, and describe each in a record."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from aligner.audio.levels import STEP_MS, measure_levels
from aligner.audio.read import Recording
from aligner.base.progress import Advance, stage
from aligner.corpus.sound import HeldFile
from aligner.errors import AudioError, option
from aligner.formats.results.origin import channel_of, offset_of
from aligner.jobs.clips.layouts import NOT_SPOKEN, Record
from aligner.jobs.clips.plan import Clip, Limits, plan_clips, unspoken_passages
from aligner.jobs.clips.reading import Reading
from aligner.jobs.clips.sources import open_channel
from aligner.jobs.clips.speller import UNCLEAR, Speller
from aligner.jobs.clips.wording import Wording

Cut = tuple[Record, bytes | None]  # a clip's record, and its WAV file if it is kept

_SLACK_S = 0.25  # by which decoders may differ on a recording's length


@dataclass(frozen=True)
class Cutter:
    reading: Reading
    audio: Path | HeldFile
    name: str
    limits: Limits
    sample_rate: int | None
    speller: Speller | None = None

    def cut(self) -> Iterator[Cut]:
        """The recording is read twice, and never held."""
        result, wording = self.reading.result, Wording(self.reading)
        channels = dict.fromkeys(channel_of(result, speaker) for speaker in wording.speakers())
        with stage(f"Cutting {self.name}", 2 * len(channels) * np.ceil(result.duration)) as advance:
            levels = cache(lambda channel: self._levels(open_channel(result, self.audio, channel), advance))
            clips = plan_clips(self.reading, wording, lambda who: levels(channel_of(result, who)), self.limits)
            levels.cache_clear()
            for channel in channels:
                own = [(n, clip) for n, clip in enumerate(clips, 1) if channel_of(result, clip.speaker) == channel]
                yield from self._sliced(own, open_channel(result, self.audio, channel), wording, advance)
        for first, last in unspoken_passages(self.reading, wording):
            yield {"text": wording.typed(first, last), "reason": NOT_SPOKEN}, None

    def _levels(self, recording: Recording, advance: Advance) -> np.ndarray:
        levels = measure_levels(_counted(recording.blocks(recording.own_rate), advance), recording.own_rate)
        heard_s, aligned_s = len(levels) * STEP_MS / 1000, self.reading.result.duration
        if abs(heard_s - aligned_s) > _SLACK_S:
            raise AudioError(
                f"{recording.name}: it lasts {heard_s:.1f} s, but the result is of {aligned_s:.1f} s;"
                f" align it again, or give the right one with {option('audio')}"
            )
        return levels

    def _sliced(
        self, clips: list[tuple[int, Clip]], recording: Recording, wording: Wording, advance: Advance
    ) -> Iterator[Cut]:
        rate = self.sample_rate or recording.own_rate
        spans = [(clip.start_ms * rate // 1000, clip.end_ms * rate // 1000) for _, clip in clips if clip.kept]
        sounds = _slices(_counted(recording.blocks(rate), advance), spans)
        for number, clip in clips:
            record = self._described(clip, wording)
            if not clip.kept:
                yield record, None
                continue
            samples, name = next(sounds), f"{self.name}-{number:04}"
            sound = {"id": name, "duration": round(len(samples) / rate, 6), "sample_rate": rate}
            whole = sound | record | self._timed(clip, wording, len(samples) / rate)
            if self.speller:
                whole = self.speller.spelt(whole | {"typed": whole["text"]}, samples, rate)
            if whole["reason"] == UNCLEAR and not self.limits.keep_doubtful:
                yield {key: whole[key] for key in record}, None
            else:
                yield whole, _wav(samples, rate)

    def _described(self, clip: Clip, wording: Wording) -> Record:
        offset_s = offset_of(self.reading.result) or 0.0
        return {
            "text": wording.spoken(clip.words),
            "speaker": clip.speaker,
            "language": wording.language_of(clip.words[0]),
            "start": round(offset_s + clip.start_ms / 1000, 3),
            "end": round(offset_s + clip.end_ms / 1000, 3),
            "reason": clip.reason,
            "at": "" if clip.at is None else wording.typed(clip.at, clip.at),
        }

    def _timed(self, clip: Clip, wording: Wording, duration_s: float) -> Record:
        """Its words and phones, on its own clock."""

        def unit(text: str, start_s: float, end_s: float) -> Record:
            start, end = (min(max(round(at - clip.start_ms / 1000, 3), 0.0), duration_s) for at in (start_s, end_s))
            return {"text": text, "start": start, "end": end}

        words, phones = [], []
        for word in clip.words.tolist():
            confidence = round(float(self.reading.confidence[word]), 4)
            words.append(unit(wording.word(word), *(self.reading.times[word] / 1000).tolist()))
            words[-1]["confidence"] = confidence
            phones += [unit(phone.text, phone.start, phone.end) for phone in self.reading.phones_of(word)]
        return {"words": words, "phones": phones}


def _counted(blocks: Iterable[np.ndarray], advance: Advance) -> Iterator[np.ndarray]:
    for block in blocks:
        advance(1)
        yield block


def _slices(blocks: Iterator[np.ndarray], spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The samples of each span. Their starts must rise."""
    held, first = np.zeros(0, np.float32), 0
    for start, end in spans:
        parts, reached = [held], first + len(held)
        while reached < end and (block := next(blocks, None)) is not None:
            if reached <= start:
                parts, first = [], reached
            parts.append(block)
            reached += len(block)
        held = np.concatenate(parts)
        held, first = held[start - first :], min(start, reached)
        yield held[: end - start]


def _wav(samples: np.ndarray, rate: int) -> bytes:
    """In 16 bits. The samples of a 16-bit original come out as they were."""
    file = io.BytesIO()
    soundfile.write(file, (samples * 2**15).round().clip(-(2**15), 2**15 - 1).astype(np.int16), rate, format="WAV")
    return file.getvalue()
