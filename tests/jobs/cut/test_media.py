"""Audio, video and timelines, from files as recorders and cameras make them."""

from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import pytest
import soundfile

import aligner
from aligner.audio.read import open_audio

TEXT = "One two three four. Five six seven eight. Nine ten eleven twelve."
EDITED = "Nine ten eleven twelve. One three four. Five six seven"
NTSC = Fraction(30_000, 1001)
DROPPING, FIRST_FRAME = "00:59:58;00", 107_832


@pytest.fixture(scope="module")
def talk(recorded):
    return recorded(TEXT, rate=48_000)


def assert_in_step(cut, path, stream=None):
    """The tones start where the cut result says that sentences do."""
    samples = np.concatenate(list(open_audio(path, audio_stream=stream).blocks()))
    for word in (word for word in cut.alignment.words if word.text.istitle()):
        first = round((word.start - 0.1) * 16_000)
        assert np.argmax(np.abs(samples[first:]) > 0.1) / 16_000 == pytest.approx(0.1, abs=0.004)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff"])
def test_lossless_audio_keeps_its_rate_channels_and_every_bit(timed, tones, recorded, tmp_path, suffix):
    mono = tones(timed(TEXT), 44_100)
    result = recorded(TEXT, np.stack([mono, -mono / 3], 1), 44_100, "PCM_24")
    cut = aligner.cut(result, EDITED)
    cut.save(path := tmp_path / f"a{suffix}")
    info, first = soundfile.info(path), round(cut.pieces[0][0] * 44_100)
    assert (info.samplerate, info.channels, info.subtype) == (44_100, 2, "PCM_24")
    assert np.array_equal(
        soundfile.read(path)[0][500:9000], soundfile.read(result.audio)[0][first + 500 : first + 9000]
    )


@pytest.mark.parametrize("suffix", [".mp3", ".m4a", ".aac", ".opus", ".ogg"])
def test_lossy_audio_is_in_step_as_output_and_as_original(talk, tmp_path, suffix):
    aligner.cut(talk).save(tmp_path / f"whole{suffix}", tmp_path / "whole.json")
    cut = aligner.cut(tmp_path / "whole.json", EDITED)
    cut.save(path := tmp_path / f"a{suffix}")
    assert_in_step(cut, path)


def test_opus_of_a_low_rate_keeps_its_speed(talk, ffmpeg, tmp_path):
    ffmpeg("-i", talk.audio, "-ar", 16_000, tmp_path / "a.opus")
    cut = aligner.cut(talk, EDITED, audio=tmp_path / "a.opus")
    cut.save(tmp_path / "cut.flac")
    assert_in_step(cut, tmp_path / "cut.flac")


def test_surround_sound_keeps_its_order_or_is_refused(timed, tones, recorded, tmp_path):
    gains = np.array([1, 0.8, 0.6, 0.4, 0.2, 0.1])
    cut = aligner.cut(recorded(TEXT, tones(timed(TEXT))[:, None] * gains), EDITED)
    cut.save(tmp_path / "a.flac")
    assert np.abs(soundfile.read(tmp_path / "a.flac")[0]).max(0) == pytest.approx(0.3 * gains, abs=0.01)
    with pytest.raises(aligner.AlignerError, match="cannot hold the recording's 6 channels"):
        cut.save(tmp_path / "a.mp3")


@pytest.fixture(scope="module")
def film(talk, ffmpeg, tmp_path_factory):
    """Makes a video of the talk. A frame's left half is as bright as its number, and its top right corner is white."""

    def film(name, *options, kept=lambda n: True):
        folder = tmp_path_factory.mktemp("film")
        with av.open(str(folder / "silent.mov"), "w") as file:
            stream = file.add_stream("libx264", NTSC, {"crf": "5", "g": "25"}, width=64, height=32)
            for number in filter(kept, range(int(talk.duration * NTSC))):
                planes = np.full((48, 64), 128, np.uint8)
                planes[:32, :32], planes[:16, 32:], planes[16:32, 32:] = 20 + number, 235, 16
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts, frame.time_base = number, 1 / NTSC
                file.mux(stream.encode(frame))
            file.mux(stream.encode(None))
        ffmpeg("-i", folder / "silent.mov", "-i", talk.audio, "-c:v", "copy", *options, folder / name)
        return folder / name

    return film


def frames(path):
    with av.open(str(path)) as file:
        return [(frame.time, frame.to_ndarray(format="yuv420p")[: frame.height]) for frame in file.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "options", "output"),
    [
        ("a.mov", ("-c:a", "pcm_s24le"), "cut.mov"),
        ("late.mkv", ("-c:a", "flac", "-output_ts_offset", 7), "cut.mp4"),
        ("a.mp4", (), "cut.mkv"),
        ("a.mp4", (), "cut.webm"),
    ],
)
def test_each_frame_of_a_steady_video_is_the_right_one(talk, film, tmp_path, name, options, output):
    cut = aligner.cut(talk, EDITED, audio=film(name, *options))
    cut.save(tmp_path / output)
    wanted = [n for span in cut.pieces for n in range(*(round(time * NTSC) for time in span))]
    times, numbers = zip(
        *((time, pixels[:, :24].mean() - 20) for time, pixels in frames(tmp_path / output)), strict=True
    )
    assert np.abs(np.array(numbers) - wanted).mean() < 0.5
    assert times == pytest.approx([float(n / NTSC) for n in range(len(wanted))], abs=0.001)
    assert_in_step(cut, tmp_path / output)


def test_a_varying_rate_stays_in_step(talk, film, tmp_path):
    def kept(n):
        return n % 7 < 4 and not 100 < n < 130

    cut = aligner.cut(talk, EDITED, audio=film("a.mp4", kept=kept))
    cut.save(tmp_path / "cut.mp4")
    shown = frames(tmp_path / "cut.mp4")
    wanted = [
        max(filter(kept, range(n + 1))) for span in cut.pieces for n in range(*(round(time * NTSC) for time in span))
    ]
    seen = [[pixels for time, pixels in shown if time < (n + 0.5) / NTSC][-1] for n in range(len(wanted))]
    assert np.abs(np.array([pixels[:, :24].mean() - 20 for pixels in seen]) - wanted).mean() < 0.5
    assert_in_step(cut, tmp_path / "cut.mp4")


@pytest.mark.parametrize("matrix", [(0, 1, -1, 0), (0, -1, 1, 0), (-1, 0, 0, -1)])
def test_a_phone_s_video_is_shown_as_a_player_shows_it(talk, film, ffmpeg, tmp_path, matrix):
    def packed(a, b, c, d):
        return np.array([a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30, 64 << 16], ">i4").tobytes()

    (source := film("a.mp4")).write_bytes(source.read_bytes().replace(packed(1, 0, 0, 1), packed(*matrix)))
    aligner.cut(talk, "One two", audio=source).save(tmp_path / "cut.mp4")
    for path in (source, tmp_path / "cut.mp4"):
        ffmpeg("-i", path, "-frames:v", 1, tmp_path / f"{path.stem}.y4m")
    ours, theirs = (frames(tmp_path / name)[0][1] > 128 for name in ("cut.y4m", "a.y4m"))
    assert np.array_equal(ours, theirs)
    assert not theirs[0, -1]


def test_a_video_keeps_all_its_audio_streams(talk, film, tmp_path):
    source = film("a.mov", "-map", "0", "-map", "1", "-map", "1", "-ar:a:1", 44_100, "-metadata:s:a:1", "language=spa")
    cut = aligner.cut(talk, EDITED, audio=source)
    cut.save(tmp_path / "cut.mp4")
    with av.open(str(tmp_path / "cut.mp4")) as file:
        assert [(stream.rate, stream.language) for stream in file.streams.audio][1] == (44_100, "spa")
    assert_in_step(cut, tmp_path / "cut.mp4", 1)
    assert_in_step(cut, tmp_path / "cut.mp4", 2)


@pytest.mark.parametrize(("timecode", "first"), [(DROPPING, FIRST_FRAME), ("10:00:00:05", 1_080_005)])
def test_timelines_read_back_with_the_source_s_timecode(talk, film, tmp_path, timecode, first):
    otio = pytest.importorskip("opentimelineio")
    source = film("R&D é.mov", "-ac", 2, "-timecode", timecode)
    cut = aligner.cut(talk, EDITED, audio=source)
    cut.save(*(tmp_path / f"cut.{suffix}" for suffix in ("otio", "xml", "edl", "fcpxml")))
    wanted = [tuple(first + round(time * NTSC) for time in span) for span in cut.pieces]
    for suffix, options in {"otio": {}, "xml": {}, "edl": {"rate": float(NTSC)}}.items():
        timeline = otio.adapters.read_from_file(str(tmp_path / f"cut.{suffix}"), **options)
        assert [track.kind for track in timeline.tracks][:2] == ["Video", "Audio"]
        for track in timeline.tracks:
            spans = [clip.source_range for clip in track]
            assert [(span.start_time.value, span.end_time_exclusive().value) for span in spans] == wanted
            assert {clip.media_reference.target_url for clip in track} == {source.as_uri()}
    assert ("FCM: DROP FRAME" in (tmp_path / "cut.edl").read_text()) == (timecode == DROPPING)
    assert ElementTree.parse(tmp_path / "cut.xml").findtext(".//file/timecode/string") == timecode
    root = ElementTree.parse(tmp_path / "cut.fcpxml")
    times = [[Fraction(e.get(key)[:-1]) * NTSC for key in ("start", "duration")] for e in root.iter("asset-clip")]
    assert [(start, start + length) for start, length in times] == wanted
    assert Fraction(root.find(".//asset").get("start")[:-1]) * NTSC == first


def test_a_broadcast_wav_s_timeline_starts_at_its_time(talk, ffmpeg, tmp_path):
    otio = pytest.importorskip("opentimelineio")
    ffmpeg("-i", talk.audio, "-write_bext", 1, "-metadata", f"time_reference={3600 * 48_000}", tmp_path / "a.wav")
    cut = aligner.cut(talk, EDITED, audio=tmp_path / "a.wav", fps=25)
    cut.save(tmp_path / "cut.otio", tmp_path / "cut.fcpxml")
    for name in ("cut.otio", "cut.fcpxml"):
        clips = otio.adapters.read_from_file(str(tmp_path / name)).find_clips()
        starts = [clip.source_range.start_time.to_seconds() - 3600 for clip in clips]
        assert starts == pytest.approx([start for start, _ in cut.pieces], abs=0.041 if "x" in name else 1e-6)


def test_a_timeline_names_the_extra_that_it_needs(talk, tmp_path, monkeypatch):
    monkeypatch.setattr("aligner.formats.timelines.write.find_spec", lambda name: None)
    with pytest.raises(aligner.AlignerError, match=r"wavefront-aligner\[timelines\]"):
        aligner.cut(talk).save(tmp_path / "a.otio")


def test_sound_whose_stamps_wander_is_found_where_it_was_aligned(talk, ffmpeg, tmp_path):
    ffmpeg("-i", talk.audio, "-af", "asetpts=PTS+gte(T\\,1)*0.03/TB", "-c:a", "flac", tmp_path / "a.mka")
    cut = aligner.cut(talk, EDITED, audio=tmp_path / "a.mka")
    cut.save(tmp_path / "cut.wav")
    assert_in_step(cut, tmp_path / "cut.wav")


def test_joined_broadcasts_give_no_video(talk, film, tmp_path):
    half = film("a.ts", "-t", talk.duration / 2, "-c:a", "mp2").read_bytes()
    (tmp_path / "a.ts").write_bytes(half + half)
    with pytest.raises(aligner.AlignerError, match="starts anew midway"):
        aligner.cut(talk, audio=tmp_path / "a.ts").save(tmp_path / "cut.mp4")


def test_a_recording_in_the_way_is_kept_but_not_an_earlier_cut(talk, tmp_path):
    (tmp_path / "a.wav").write_bytes(b"another take")
    for text in (TEXT, EDITED):
        aligner.cut(talk, text).save(tmp_path / "a.wav")
    assert [path.read_bytes() for path in tmp_path.glob("a.*bak*")] == [b"another take"]
