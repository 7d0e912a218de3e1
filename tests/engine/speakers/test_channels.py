import json

import numpy as np
import pytest
import soundfile
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner import AlignerError
from aligner.audio.read import open_audio
from aligner.cli.main import main
from aligner.engine.speakers.channels import Channels

NAMED = {"ANA": 1, "BO": 2}


def spans_of(talk):
    return {name: [(t[0, 0], t[-1, 1]) for who, _, t in talk.turns if who == name] for name in NAMED}


def test_tiers_find_their_channels_and_both_voices_are_timed(tiny, talk):
    result = tiny.align(talk.stereo[:, ::-1], talk.textgrid())
    assert result.made_with["speakers"] == {"ANA": 2, "BO": 1}
    assert (result.verdict, result.untranscribed, result.to_dict()["format_version"]) == ("match", (), 2)
    errors, _ = talk.errors(result)
    assert errors.mean() < 0.06
    assert errors.max() < 0.2


@pytest.mark.model
def test_a_batch_takes_named_channels_in_any_case(talk, tmp_path):
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in/a.flac", talk.stereo, 16_000)
    (tmp_path / "in/a.txt").write_text(talk.labelled)
    names = ["--speaker", "ana=1", "--speaker", "Bo = 2", "--speaker", "CY=2"]
    with pytest.raises(SystemExit, match="0"):
        main(["batch", f"{tmp_path}/in", "-o", f"{tmp_path}/out", "--model", "tiny", "--format", "ctm", *names])
    assert json.loads((tmp_path / "out/a.json").read_text())["made_with"]["speakers"] == NAMED
    rows = [row.split() for row in (tmp_path / "out/a.ctm").read_text().splitlines()]
    remark = [row for row in rows if row[1] == "2"][:3]
    assert " ".join(row[4] for row in remark) == talk.turns[1][1]
    assert [float(row[2]) for row in remark] == pytest.approx(talk.turns[1][2][:, 0], abs=0.1)


def test_with_no_transcript_each_channel_is_transcribed(tiny, converse):
    talk = converse(("BO", 3, 30, 0.3), ("ANA", 0, 9, 6.5), seconds=10)
    result = tiny.align(talk.stereo, speaker=NAMED, language="en")
    assert [line.speaker for line in result.lines] == ["BO", "ANA"]
    assert [line.start for line in result.lines] == pytest.approx([0.3, 6.5], abs=0.1)
    assert all(result.text[one.char_start : one.char_end] == one.text for one in (*result.words, *result.lines))


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ({"speaker": {"ANA": 1, "BO": 3}}, "ANA: Hi.\nBO: No.", "no channel 3 for BO; it has 2"),
        ({"speaker": {"ANA": 1, "BOB": 2}}, "ANA: Hi.\nBO: No.", "`speaker=` gives no channel for BO"),
        ({"speaker": NAMED}, "Hello there.", "names no speakers"),
        ({"speaker": NAMED, "channel": 1}, "ANA: Hi.", "cannot go with `speaker=`"),
        ({"speaker": "ANA=1"}, "ANA: Hi.", "takes names and their channels"),
        ({"speaker": {"ANA": 1, "BO": 1}}, None, "each speaker needs a channel"),
    ],
)
def test_wrong_channels_and_names_are_refused(tiny, talk, options, text, cause):
    with pytest.raises(AlignerError, match=cause):
        tiny.align(talk.stereo, text, **options)


@settings(max_examples=8)
@given(gain=st.floats(0.1, 10), bleed=st.floats(0, 0.3), delay=st.integers(0, 100), swapped=st.booleans())
def test_whatever_the_gains_the_bleed_goes_and_the_own_voice_stays(talk, gain, bleed, delay, swapped):
    stereo = (talk.voices + bleed * np.roll(talk.voices[:, ::-1], delay, 0)) * np.float32([1, gain])
    channels = Channels.of(open_audio(stereo[:, ::-1] if swapped else stereo))
    ana = int(swapped)
    assert channels.pair(spans_of(talk)) == {"ANA": ana, "BO": 1 - ana}
    alone = np.concatenate(list(channels.alone(ana, [1 - ana]).blocks()))
    own, theirs = slice(80_000, 100_000), slice(128_000, 144_000)
    assert len(alone) == len(stereo)
    assert (alone - talk.voices[:, 0])[own].std() < 0.1 * alone[own].std()
    assert alone[theirs].std() < 0.02 * alone[own].std()


def test_one_mix_on_both_channels_is_not_parted(talk):
    channels = Channels.of(open_audio(talk.mono[:, None] * np.float32([1, 0.3])))
    assert channels.pair(spans_of(talk)) == {}
    np.testing.assert_array_equal(np.concatenate(list(channels.alone(0, [1]).blocks())), talk.mono)


def test_a_faint_late_echo_of_the_other_voice_goes(talk):
    stereo = talk.voices + 0.008 * np.roll(talk.voices[:, ::-1], 4800, 0)
    alone = np.concatenate(list(Channels.of(open_audio(stereo)).alone(0, [1]).blocks()))
    end = int(16_000 * talk.turns[-1][2][-1, 1])
    echoed = slice(end - 8000, end + 4800)
    assert alone[echoed].std() < 0.6 * stereo[echoed, 0].std()


def test_every_webvtt_cue_has_its_voice(tiny, talk):
    cues = webvtt.from_string(tiny.align(talk.stereo, talk.labelled, speaker={"ANA": 1, "BO": 2}).render("vtt"))
    assert [cue.voice for cue in cues] == [who for who, *_ in talk.turns]


def test_a_silent_channel_has_no_say_in_a_transcription_s_verdict(tiny, sound):
    result = tiny.align(sound[0][:55_000, None] * np.float32([1, 0]), language="en", speaker=NAMED)
    assert (result.verdict, [line.speaker for line in result.lines]) == ("match", ["ANA"])


def test_a_speaker_who_never_speaks_is_not_given_the_crosstalk(tiny, sound):
    result = tiny.align(sound[0][:55_000, None] * np.float32([1, 0.05]), language="en", speaker=NAMED)
    assert [line.speaker for line in result.lines] == ["ANA"]


def test_one_mix_on_both_channels_is_not_transcribed_twice(tiny, sound):
    with pytest.raises(AlignerError, match=r"channels 1 and 2 hold the same sound.*diarize"):
        tiny.align(sound[0][:55_000, None] * np.float32([1, 0.8]), language="en", speaker=NAMED)


def test_crosstalk_goes_from_the_channel_of_one_who_speaks_once_in_a_long_talk(sound):
    lecture, thanks = np.tile(sound[0], 20), sound[0][7000:30_000]
    voices = np.column_stack([np.pad(lecture, (0, len(thanks))), np.pad(thanks, (len(lecture), 0))])
    stereo = voices + 0.1 * voices[:, ::-1]
    alone = np.concatenate(list(Channels.of(open_audio(stereo)).alone(1, [0]).blocks()))
    assert alone[: len(lecture)].std() < 0.1 * stereo[: len(lecture), 1].std()
    assert alone[len(lecture) :].std() > 0.9 * thanks.std()
