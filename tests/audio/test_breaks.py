"""After damage in a format with no time stamps, later sound keeps its time or is known to be in doubt."""

import math
import random
from functools import cache

import av
import numpy as np
import pytest
import soundfile
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aligner.audio.container import lone_codec
from aligner.audio.read import open_audio
from aligner.errors import AudioError

RATE, SECONDS = 16_000, 6
NO_HEADER = {"write_xing": "0"}
KINDS = {  # the extension, the codec, the rate and the muxer's options
    "cbr": ("mp3", "mp3", 22_050, NO_HEADER),
    "cbr-counted": ("mp3", "mp3", 22_050, {}),
    "vbr-counted": ("mp3", None, RATE, None),
    "mp2": ("mp2", "mp2", RATE, {}),
    "aac": ("aac", "aac", RATE, {}),
    "ac3": ("ac3", "ac3", 44_100, {}),
    "eac3": ("eac3", "eac3", 32_000, {}),
    "avi": ("avi", "mp3", RATE, {}),
    "wav": ("wav", "mp3", RATE, {}),
}
JUNK = {"zeros": bytes, "random": lambda n: random.Random(n).randbytes(n), "cut": lambda n: b""}


@pytest.fixture(scope="module")
def whole(tmp_path_factory, encode):
    """The bytes of a kind of file. Its sound is noise that comes and goes, so a variable bit rate varies."""

    @cache
    def whole(kind):
        if kind == "vbr":
            content = whole("vbr-counted")
            return content[content.index(content[:2], 100) :]
        extension, codec, rate, options = KINDS[kind]
        path = tmp_path_factory.mktemp("whole") / f"a.{extension}"
        is_on = np.arange(SECONDS * rate) * 3 // rate % 3 > 0
        sound = (np.random.default_rng(0).uniform(-0.5, 0.5, len(is_on)) * is_on).astype(np.float32)
        if codec:
            encode(path, codec, sound, rate=rate, options=options)
        else:
            soundfile.write(path, sound, rate)
        return path.read_bytes()

    return whole


def spoiled(content, junk, *places):
    """Each place is a share of the file and a number of bytes."""
    for share, n_bytes in sorted(places, reverse=True):
        at = int(share * len(content))
        content = content[:at] + junk(n_bytes) + content[at + n_bytes :]
    return content


def read(content, **options):
    recording = open_audio(content, **options)
    return recording, np.concatenate(list(recording.blocks()))


def early_s(sound, right):
    """How early the last of the sound comes."""
    piece = sound[-RATE // 2 : -RATE // 8]
    fit = np.fft.irfft(np.fft.rfft(right, 2**18) * np.fft.rfft(piece, 2**18).conj())
    return (fit.argmax() - (len(sound) - RATE // 2)) / RATE


def is_unsure(recording, time_s):
    return any(start_s <= time_s < end_s for start_s, end_s in recording.unsure)


@pytest.mark.parametrize("kind", [*KINDS, "vbr"])
def test_a_whole_file_has_no_warning(whole, kind):
    recording, _ = read(whole(kind))
    assert recording.warnings == () and recording.unsure == []


@pytest.mark.parametrize(
    ("kind", "junk"),
    [(kind, junk) for kind in KINDS if kind != "aac" for junk in ("zeros", "random")]
    + [(kind, "cut") for kind in ("cbr-counted", "vbr-counted", "avi")],
)
def test_later_sound_keeps_its_time_where_the_bytes_tell(whole, kind, junk):
    recording, sound = read(spoiled(whole(kind), JUNK[junk], (0.4, 3001)))
    assert early_s(sound, read(whole(kind))[1]) == pytest.approx(0, abs=0.002)
    assert not is_unsure(recording, 1) and not is_unsure(recording, 4.5)
    (warning,) = recording.warnings
    assert warning.startswith("the recording is damaged") and "later times" not in warning


@pytest.mark.parametrize(
    ("kind", "junk"),
    [(kind, junk) for kind in ("aac", "vbr") for junk in JUNK] + [(kind, "cut") for kind in ("cbr", "ac3", "mp2")],
)
def test_later_sound_is_in_doubt_where_they_do_not(whole, kind, junk):
    recording, _ = read(spoiled(whole(kind), JUNK[junk], (0.4, 3001)))
    assert not is_unsure(recording, 1) and is_unsure(recording, 3) and is_unsure(recording, SECONDS)
    (warning,) = recording.warnings
    assert "later times may be early" in warning


def test_a_total_tells_the_times_after_the_last_of_two_breaks_and_not_between(whole):
    recording, sound = read(spoiled(whole("vbr-counted"), bytes, (0.25, 1001), (0.65, 1001)))
    assert [is_unsure(recording, time_s) for time_s in (1, 3, 5)] == [False, True, False]
    assert early_s(sound, read(whole("vbr-counted"))[1]) == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("kind", ["cbr", "avi"])
def test_a_part_after_the_damage_is_on_the_clock_of_the_whole(whole, kind):
    content = spoiled(whole(kind), bytes, (0.3, 2001), (0.5, 1001))
    recording, part = read(content, offset=4.5)
    assert early_s(part, read(whole(kind))[1]) == pytest.approx(4.5, abs=0.002)
    assert recording.warnings == ()


def test_a_part_is_in_doubt_only_if_the_damage_is_not_after_it(whole):
    content = spoiled(whole("aac"), bytes, (0.6, 1001))
    assert read(content, duration=1)[0].unsure == []
    assert is_unsure(read(content, offset=5)[0], 0)


def test_junk_that_was_put_in_moves_nothing(whole):
    content = whole("cbr-counted")
    _, sound = read(content[:9000] + JUNK["random"](4180) + content[9000:])  # as long as 40 frames
    assert early_s(sound, read(content)[1]) == pytest.approx(0, abs=0.002)


def test_whole_frames_that_a_header_misses_leave_every_time_in_doubt(tmp_path, encode):
    content = encode(tmp_path / "a.mp3", "mp3", np.zeros(12 * RATE, np.float32)).read_bytes()
    recording, _ = read(content[:9000] + content[9000 + 5 * 144 :])
    assert recording.unsure == [(0, math.inf)]


def test_a_start_that_is_overwritten_is_in_doubt_and_a_padded_tag_is_not(tmp_path, whole):
    (path := tmp_path / "a.mp3").write_bytes(bytes(3000) + whole("cbr")[3000:])
    assert is_unsure(read(path)[0], 3)
    assert read(b"ID3\3" + bytes(6 + 3000) + whole("vbr"))[0].warnings == ()


def test_a_file_that_is_damaged_and_also_cut_off_is_still_refused(whole):
    with pytest.raises(AudioError, match="cut off"):
        open_audio(spoiled(whole("cbr-counted"), bytes, (0.3, 1001))[:-5001])


def test_a_broken_mp3_is_not_copied_into_a_book(tmp_path, whole):
    """A player would pass over the hole, and so run ahead of the times."""
    (path := tmp_path / "a.mp3").write_bytes(whole("cbr"))
    assert lone_codec(str(path)) == ("mp3", "mp3")
    path.write_bytes(spoiled(whole("cbr"), bytes, (0.4, 3001)))
    assert lone_codec(str(path)) is None


def test_no_damage_moves_sound_that_is_vouched_for(tmp_path, whole):
    @settings(max_examples=40)
    @given(
        st.sampled_from([kind for kind in (*KINDS, "vbr") if kind != "wav"]),
        st.sampled_from(list(JUNK)),
        st.lists(st.tuples(st.floats(0.25, 0.6), st.integers(1, 2000)), min_size=1, max_size=2),
    )
    def check(kind, junk, places):
        (path := tmp_path / "a").write_bytes(whole(kind))
        with av.open(str(path)) as container:
            sizes = [packet.size for packet in container.demux() if packet.size]
        # A cut of whole frames leaves no sign.
        assume(junk != "cut" or all(abs(math.remainder(n, np.mean(sizes))) > 2 for _, n in places))
        recording, sound = read(spoiled(whole(kind), JUNK[junk], *places))
        assert is_unsure(recording, SECONDS) or abs(early_s(sound, read(whole(kind))[1])) < 0.04

    check()
