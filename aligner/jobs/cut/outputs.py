"""Save a cut: as audio, as video, as a timeline that refers to the original, or as a result in any format."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from aligner import writers
from aligner.base.files import StrPath, check_writable, is_plain_file
from aligner.base.progress import stage
from aligner.errors import OutputError, option
from aligner.formats.results.origin import identified
from aligner.formats.results.ownership import write_named
from aligner.formats.timelines import write as timelines
from aligner.formats.timelines.timeline import Timeline
from aligner.jobs.cut.joins import Clock
from aligner.jobs.cut.media import has_clock_jump
from aligner.jobs.cut.original import Original
from aligner.jobs.cut.sound_writer import SOUND_FORMATS, check_channels, write_sound
from aligner.jobs.cut.video_writer import VIDEO_FORMATS, sound_codec, write_video
from aligner.result import Alignment

_log = logging.getLogger("aligner")
_OWN_FORMATS = (*SOUND_FORMATS, *VIDEO_FORMATS, *timelines.FORMATS)


def is_result(path: StrPath, format: str | None) -> bool:
    """Tell whether an output is left to the formats of results. TTML, like a timeline, is often named .xml."""
    return _suffix(path) not in _OWN_FORMATS or (_suffix(path) == ".xml" and (format or "").lower() == "ttml")


@dataclass
class Saver:
    """`alignment` comes to name the cut recording once that is written. No output may replace one of `inputs`."""

    original: Original
    clock: Clock
    alignment: Alignment
    inputs: Sequence[StrPath]

    def save(self, paths: Sequence[StrPath], format: str | None, options: dict[str, Any]) -> None:
        self.check(paths, format)
        self.write_recordings(paths, format)
        for path in (path for path in paths if is_result(path, format)):
            audio = self.picture_for([writers.choose(path, format)])
            writers.save(self.alignment, path, format, **{"audio": audio} | options)

    def picture_for(self, formats: Iterable[str | None]) -> str | None:
        """Give the original video, whose shape captions are laid out for, unless a format would play its sound."""
        media = self.original.media
        return media.path if media.picture and set(formats).isdisjoint(writers.WITH_SOUND) else None

    def check(self, paths: Sequence[StrPath], format: str | None) -> None:
        """Refuse now what would fail after the work."""
        has_sound = self.alignment.audio or any(_suffix(path) in SOUND_FORMATS | VIDEO_FORMATS for path in paths)
        seen = set()
        for path in paths:
            if is_result(path, format):
                self._check_result(path, format, bool(has_sound))
            else:
                self._check_recording(path)
            check_writable(path, [*self.inputs, *self.original.places])
            if (real := os.path.realpath(path)) in seen:
                raise OutputError(f"{path}: is named as an output twice")
            seen.add(real)

    def write_recordings(self, paths: Iterable[StrPath], format: str | None) -> None:
        """Write the audio, video and timelines among `paths`."""
        original = self.original
        own = (path for path in paths if not is_result(path, format))
        for path in sorted(own, key=lambda path: _suffix(path) in VIDEO_FORMATS):  # the result names the last
            if _suffix(path) in timelines.FORMATS:
                if min(piece.start for piece in self.clock.pieces) < 0:
                    _log.warning("%s: it lacks the speech that comes before the first picture", path)
                write_named(path, timelines.render(self._timeline(Path(path).stem), path))
                continue
            made_with = dict(self.alignment.made_with)
            if _suffix(path) in VIDEO_FORMATS:
                self._write_video(path)
                if len(original.media.tracks) > 1:
                    made_with["audio_stream"] = list(original.media.tracks).index(original.number) + 1
            else:
                write_sound(path, self._counted(original.sound(self.clock), path), original.track, original.media.tags)
                made_with.pop("audio_stream", None)
            self.alignment = identified(replace(self.alignment, audio=os.fspath(path), made_with=made_with))

    def _check_result(self, path: StrPath, format: str | None, has_sound: bool) -> None:
        if not format and not writers.named_by(path):
            others = dict.fromkeys(map(writers.extension_of, writers.FORMATS))
            extensions = " ".join([*_OWN_FORMATS, *others])
            raise OutputError(
                f"{path}: the extension names no format; use one of {extensions}, or give {option('format')}"
            )
        chosen = writers.choose(path, format)
        writers.check_duration(chosen, self.alignment.duration, path)
        if chosen in writers.WITH_SOUND and not has_sound:
            raise OutputError(f"{path}: it needs the cut recording, so write audio or video too")

    def _check_recording(self, path: StrPath) -> None:
        media, suffix = self.original.media, _suffix(path)
        if suffix in timelines.FORMATS:
            return timelines.check(self._timeline(""), path)
        if not is_plain_file(path) and not os.path.isdir(path):
            raise OutputError(f"{path}: audio and video can be written only to a plain file")
        if suffix in SOUND_FORMATS:
            return check_channels(path, SOUND_FORMATS[suffix][1], self.original.track)
        if not media.picture:
            raise OutputError(f"{path}: {media.path} has no picture; write sound, such as .m4a or .opus")
        if has_clock_jump(media):
            raise OutputError(f"{path}: the clock of {media.path} starts anew midway; convert it to MP4 and align that")
        for track in media.tracks.values():
            check_channels(path, sound_codec(VIDEO_FORMATS[suffix], track), track)

    def _write_video(self, path: StrPath) -> None:
        original = self.original
        sounds = [(track, original.sound(self.clock, number)) for number, track in original.media.tracks.items()]
        on_stamps = replace(original.grid, origin_s=original.grid.origin_s + original.offset_s + original.track.zero_s)
        write_video(path, original.media, self.clock.pieces, on_stamps, sounds)

    def _counted(self, blocks: Iterable[np.ndarray], path: StrPath) -> Iterator[np.ndarray]:
        with stage(f"Writing {path}", self.clock.duration_s) as advance:
            for block in blocks:
                yield block
                advance(len(block) / self.original.track.rate)

    def _timeline(self, name: str) -> Timeline:
        """Describe the cut in the file's own frames. An editing program has none before the first or after the last."""
        original, media, rate = self.original, self.original.media, self.original.grid.rate
        n_frames = math.floor(original.grid.position(original.length_s - original.offset_s) + 0.01)
        clips = (range(max(piece.start, 0), min(piece.stop, n_frames)) for piece in self.clock.pieces)
        picture = media.picture
        return Timeline(
            name,
            Path(media.path).resolve(),
            rate,
            media.start_s,
            media.drops_frames,
            n_frames,
            tuple(filter(None, clips)),
            (picture.width, picture.height) if picture else None,
            picture.pixel_shape if picture else 1,
            original.track.rate,
            tuple(track.n_channels for track in media.tracks.values()),
        )


def _suffix(path: StrPath) -> str:
    return os.path.splitext(path)[1].lower()
