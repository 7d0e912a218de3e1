"""WAV, FLAC, AIFF, Ogg Vorbis and Opus, through libsndfile."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np
import soundfile

from aligner.audio.damage import Damage, Loss
from aligner.audio.file import AudioFile
from aligner.audio.headers import cut_off
from aligner.audio.ogg import Pages, check_pages, wav_order
from aligner.audio.source import Samples, Source
from aligner.base.threads import N_THREADS, map_ahead
from aligner.errors import AudioError

_UNKNOWN_LENGTH = 2**62
_SLACK_S = 0.1
_PARTS_OF_A_BUFFER = 8
_BEFORE_THREADS_S = 10  # of a FLAC file are decoded by the reader's own thread, since it may want no more
_PART = 1 << 20  # samples, of all channels together
_OPUS_BEFORE_THREADS_S, _OPUS_PART_S = 30, 60
_OPUS_RUN_UP_S = 8  # its speech mode takes some seconds to forget where it started


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after every read of a seekable file, which is slow in FLAC and can fail in Opus."""

    def seekable(self) -> bool:
        return False


def open_sndfile(file: AudioFile, damage: Damage) -> Source | None:
    """Open a file with libsndfile. None if that cannot read it whole, and FFmpeg may."""
    # As bytes, a name that is not valid in the locale's encoding still opens.
    location = file.location if sys.platform == "win32" else os.fsencode(file.location)
    try:
        sound = soundfile.SoundFile(location)
    except (soundfile.SoundFileError, TypeError):  # TypeError: it takes any *.raw for samples with no header.
        return None
    with sound:
        rate, n_channels, n_frames, kind = sound.samplerate, sound.channels, sound.frames, sound.format
        is_unscaled = sound.subtype in ("FLOAT", "DOUBLE")
        has_opus_parts = sound.subtype == "OPUS" and n_channels <= 2 and N_THREADS > 1
        if not 0 < n_frames < _UNKNOWN_LENGTH or not sound.seekable():
            return None
        if kind == "FLAC" and not _has_last_frame(sound):
            raise cut_off(file.name)
        order = wav_order(file.location, n_channels) if kind == "OGG" else None
        has_centre = bool(order) or _has_centre(sound)

    @cache
    def through_ffmpeg(is_damaged: bool) -> Source:
        """Open the file with FFmpeg, which goes on after damage and keeps later sound at its time."""
        from aligner.audio.container import open_container

        damage.is_unplaced = is_damaged
        return open_container(file, None, rate=rate, damage=damage)

    def read(offset_s: float) -> Iterator[Samples]:
        at, part_size = round(offset_s * rate), _PART // n_channels
        is_clip = kind in ("OGG", "FLAC") and n_frames <= part_size and not at
        if at >= n_frames:
            return
        # libsndfile skips a damaged Ogg page without a word, which would make all later times early.
        pages = file.remembered("pages", lambda: check_pages(file.location)) if kind == "OGG" else Pages.WHOLE
        if pages is Pages.WHOLE:
            try:
                with _Sequential(location) as sound:
                    if at:
                        sound.seek(at)
                    if is_clip:
                        blocks = _blocks(sound, n_frames)
                    elif kind == "FLAC":
                        blocks = _flac_in_parts(sound, location, at, part_size)
                    else:
                        blocks = _opus_in_parts(sound, location, at) if has_opus_parts else _blocks(sound, rate)
                    for block in blocks:
                        at += len(block)
                        yield block[:, order] if order else block
            except soundfile.SoundFileError:
                # It also gives up at the uneven time stamps of Opus that was copied out of WebM. Players do not.
                if kind not in ("OGG", "FLAC"):
                    raise AudioError(f"{file.name}: the file is damaged at {at / rate:.1f} s") from None
            else:
                if (n_frames - at) / rate > _SLACK_S:
                    damage.note(Loss.SHORT, at / rate)
                    damage.report(offset_s)
                return
        yield from through_ffmpeg(kind == "FLAC" or pages is Pages.DAMAGED).read(at / rate)

    return Source(
        rate,
        n_channels,
        n_frames / rate,
        read,
        is_unscaled=is_unscaled,
        is_finite=kind == "FLAC",
        damage=damage,
        has_centre=has_centre,
    )


def _has_centre(sound: soundfile.SoundFile) -> bool:
    """Tell whether the third channel is the centre: by FLAC's number of channels, or by the low bits of WAV's mask."""
    if sound.channels < 3:
        return False
    if sound.format == "FLAC":
        return sound.channels != 4
    mask = re.search(r"Channel Mask +: (0x[0-9A-F]+)", sound.extra_info)
    return bool(mask and int(mask[1], 16) & 0b111 == 0b111)


def _blocks(sound: _Sequential, size: int) -> Iterator[Samples]:
    while len(block := sound.read(size, dtype="float32", always_2d=True)):
        yield block


def _flac_in_parts(sound: _Sequential, location: str | bytes, at: int, size: int) -> Iterator[Samples]:
    """Decode from frame `at`, where `sound` stands, in parts of `size` frames side by side, as far as any damage."""
    n_frames = sound.frames

    def parts(first: int) -> Iterator[tuple[int, Samples, int]]:
        """Give each part's first frame, its buffer and its place there. A window inside one buffer needs no copying."""
        n_parts = 1  # at first, since the reader may want little
        while first < n_frames:
            buffer = np.empty((min(n_parts * size, n_frames - first), sound.channels), np.float32)
            yield from ((first + place, buffer, place) for place in range(0, len(buffer), size))
            first += len(buffer)
            n_parts = min(2 * n_parts, _PARTS_OF_A_BUFFER)

    def decode(part: tuple[int, Samples, int]) -> tuple[Samples, int, bool]:
        start, buffer, place = part
        with suppress(soundfile.SoundFileError), _Sequential(location) as own:
            own.seek(start)
            room = buffer[place : place + size]
            return buffer, place, len(own.read(out=room)) == len(room)
        return buffer, place, False

    for block in islice(_blocks(sound, sound.samplerate), _BEFORE_THREADS_S):
        at += len(block)
        yield block
    if at < n_frames - size:
        for buffer, place, is_whole in map_ahead(decode, parts(at)):
            if not is_whole:
                at += place
                if place:
                    yield buffer[:place]
                break
            if place + size >= len(buffer):
                at += len(buffer)
                yield buffer
        else:
            return
        sound.seek(at)
    yield from _blocks(sound, sound.samplerate)


def _opus_in_parts(sound: _Sequential, location: str | bytes, at: int) -> Iterator[Samples]:
    """Decode from frame `at`, where `sound` stands, in parts side by side.

    A part counts only if the last second of its run-up equals the second before it, bit for bit. Otherwise the decoder
    that gave that second goes on.
    """
    rate, n_frames = sound.samplerate, sound.frames
    size, run_up = _OPUS_PART_S * rate, _OPUS_RUN_UP_S * rate

    def decode(start: int) -> tuple[_Sequential, Samples] | None:
        with suppress(soundfile.SoundFileError):
            own = _Sequential(location)  # it is closed when it is dropped
            own.seek(start - run_up)
            part = own.read(n_wanted := run_up + min(size, n_frames - start), dtype="float32", always_2d=True)
            return (own, part[run_up - rate :]) if len(part) == n_wanted else None
        return None

    block = np.zeros((0, sound.channels), np.float32)
    for block in islice(_blocks(sound, rate), _OPUS_BEFORE_THREADS_S):
        at += len(block)
        yield block
    for found in map_ahead(decode, range(at, n_frames, size)) if at < n_frames - size else ():
        if found and np.array_equal(found[1][:rate], block[-rate:]):
            sound, block = found[0], found[1][rate:]
            yield block
        else:
            for block in islice(_blocks(sound, rate), _OPUS_PART_S):
                yield block
    yield from _blocks(sound, rate)


def _has_last_frame(file: soundfile.SoundFile) -> bool:
    try:
        file.seek(file.frames - 1)
        return len(file.read(1)) == 1
    except soundfile.SoundFileError:
        return False
