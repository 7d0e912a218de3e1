"""Where cuts fall, what they spare, and the result that comes of them."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import aligner
from aligner import Alignment, Filler, Phone, Untranscribed
from aligner.formats.read import read_transcript

TEXT = "One two three four. Five six seven eight. Nine ten eleven twelve."


def kinds(cut):
    return [(change.kind, change.text) for change in cut.changes]


def has(cut, start, end):
    return any(first <= start + 0.005 and end - 0.005 <= last for first, last in cut.pieces)


def pauses(result):
    return [round(b.start - a.end, 3) for a, b in pairwise(word for word in result.words if word.end)]


def with_word(result, index, **fields):
    return replace(result, words=tuple(replace(w, **fields) if i == index else w for i, w in enumerate(result.words)))


@pytest.fixture(scope="module")
def talk(recorded):
    return recorded(TEXT)


@given(st.permutations(range(3)), st.tuples(*[st.integers(0, 4)] * 3), st.sampled_from([None, 24, 29.97]))
def test_each_word_that_stays_is_heard_whole_at_its_new_time(talk, tmp_path_factory, order, gone, fps):
    kept = [talk.words[i] for n in order for i in range(4 * n, 4 * n + 4) if i % 4 != gone[n]]
    cut, path = (
        aligner.cut(talk, " ".join(word.text for word in kept), fps=fps),
        tmp_path_factory.mktemp("cut") / "a.wav",
    )
    cut.save(path)
    (old, rate), (new, _) = soundfile.read(talk.audio), soundfile.read(path)
    assert [word.text for word in cut.alignment.words] == [word.text for word in kept]
    assert len(new) / rate == pytest.approx(cut.alignment.duration, abs=0.001)
    for was, now in zip(kept, cut.alignment.words, strict=True):
        middle = old[round((was.start + 0.01) * rate) : round((was.end - 0.01) * rate)].astype("f4").tobytes()
        assert middle in new[round(now.start * rate) : round(now.end * rate)].astype("f4").tobytes()
    assert np.abs(np.diff(new)).max() <= np.abs(np.diff(old)).max() * 1.05


def test_no_edit_changes_no_sample(talk, tmp_path):
    cut = aligner.cut(talk, TEXT.upper())
    cut.save(tmp_path / "a.flac")
    assert np.array_equal(soundfile.read(tmp_path / "a.flac")[0], soundfile.read(talk.audio)[0])
    assert (cut.changes, cut.alignment.duration) == ((), talk.duration)


def test_a_join_in_a_steady_hum_does_not_click(timed, recorded, tmp_path):
    hum = 0.5 * np.sin(np.arange(round(timed(TEXT).duration * 8000)) * 2 * np.pi * 57 / 8000)
    aligner.cut(recorded(TEXT, hum), "Two four. Nine eleven").save(tmp_path / "a.wav")
    samples = soundfile.read(tmp_path / "a.wav")[0]
    assert np.abs(np.diff(samples, prepend=0, append=0)).max() < 2 * np.abs(np.diff(hum)).max()


@pytest.mark.parametrize(
    "text", ["One two three four. Nine ten", "One two three. Five six", "One two three four. Seven"]
)
def test_a_sentence_keeps_its_pause(talk, text):
    assert 0.4 <= max(pauses(aligner.cut(talk, text).alignment)) <= 0.54


def test_a_cut_avoids_a_click_in_the_pause(timed, tones, recorded):
    usual = aligner.cut(recorded(TEXT), "One two three four. Nine ten").pieces[0][1]
    result = recorded(TEXT, tones(timed(TEXT), others=[(usual - 0.015, usual + 0.015)]))
    assert aligner.cut(result, "One two three four. Nine ten").pieces[0][1] < usual - 0.015


def test_long_pauses_are_shortened_but_not_music(timed, tones, recorded):
    result = timed("One two. Three four. Five six.", {2: (4.0, 4.3), 4: (12.0, 12.3)})
    result = recorded(result, tones(result, others=[(6.0, 10.0)]))
    cut = aligner.cut(result, max_pause=0.6)
    assert has(cut, 6.0, 10.0)
    assert 0.5 <= pauses(cut.alignment)[1] <= 0.6
    assert has(aligner.cut(result, "One two. Five six."), 6.0, 10.0)


def test_fillers_and_retakes_go_only_when_asked(recorded):
    others = {"fillers": (Filler(2.0, 2.4),), "untranscribed": (Untranscribed(4.0, 5.0, "we sta"),)}
    result = recorded("Um, we left, uh. Then it rained.", times={4: (3.0, 3.3), 5: (5.5, 5.8)}, **others)
    result = replace(result, verdict="partial")
    cut = aligner.cut(result, fillers=True)
    assert (cut.alignment.text, cut.alignment.fillers) == ("We left. Then it rained.", ())
    assert (has(cut, 2.0, 2.4), has(cut, 4.0, 5.0), cut.alignment.verdict) == (False, True, "partial")
    cut = aligner.cut(result, untranscribed=True)
    assert (kinds(cut), cut.alignment.verdict) == ([("untranscribed", "we sta")], "match")
    assert cut.alignment.fillers == result.fillers


@pytest.mark.parametrize(("length", "stays"), [(1, False), (20, True)])
def test_a_deleted_passage_takes_along_a_stumble_but_not_an_interview(recorded, length, stays):
    aside = (Untranscribed(2.0, 2.0 + length, "aside"),)
    result = recorded(TEXT, times={4: (2.5 + length, 2.8 + length)}, untranscribed=aside)
    assert has(aligner.cut(result, "One two. Seven eight."), 2.0, 2.0 + length) == stays


def test_another_speaker_is_never_clipped(recorded):
    result = recorded("A: one two three four five.\nB: right.\nA: six seven.", times={5: (1.15, 1.45)})
    cut = aligner.cut(result, "A: one five.\nB: right.\nA: six seven.")
    assert has(cut, 1.1, 1.45)
    assert kinds(cut) == [("text", "two"), ("kept", "three"), ("text", "four")]
    assert cut.alignment.text == "A: one three five.\nB: right.\nA: six seven."
    cut = aligner.cut(result, "A: one two three four five.\nA: six seven.")
    assert (kinds(cut), len(cut.pieces)) == ([("kept", "right.")], 1)


def test_a_passage_that_another_overlaps_stays_where_it_is(recorded):
    first, second = "A: one two three four five six seven.", "B: a b c d e f g h."
    cut = aligner.cut(recorded(f"{first}\n{second}", times={7: (2.4, 2.7)}), f"{second}\n{first}")
    assert ([change.kind for change in cut.changes], len(cut.pieces)) == (["stuck"], 1)


@pytest.mark.parametrize("format", ["srt", "ctm", "audacity"])
def test_our_own_export_of_overlapping_turns_is_no_edit(recorded, tmp_path, format):
    times = {k: (1 + k, 1.4 + k) for k in range(9)} | {9 + k: (6.5 + k, 6.9 + k) for k in range(3)}
    result = recorded("A: the address is on the bridge near guest house\nB: oh yes please\nA: fine.", times=times)
    result.save(path := tmp_path / f"a.{format}", format=format)
    cut = aligner.cut(result, path)
    assert (cut.changes, len(cut.pieces)) == ((), 1)


def test_a_voice_on_a_channel_that_was_not_aligned_stays(timed, tones, recorded):
    result = timed(TEXT, {4: (5.0, 5.3)}, made_with={"channel": 1})
    own, other = tones(result), tones(replace(result, words=()), others=[(2.5, 4.0)]) / 4
    cut = aligner.cut(recorded(result, np.stack([own, other + own / 10], 1)), "One two. Seven eight.", max_pause=0.3)
    assert has(cut, 2.5, 4.0)
    assert cut.alignment.text == "One two. Seven eight."


def test_a_passage_that_is_said_elsewhere_is_no_edit(recorded):
    result = recorded(
        "One two three. Four five six.", times={0: (3.0, 3.3), **{3 + k: (1 + k / 4, 1.25 + k / 4) for k in range(3)}}
    )
    for text in (result.text, "Four five six. One two three."):
        assert aligner.cut(result, text).pieces == ((0, result.duration),)


def test_unspoken_words_cut_nothing(recorded):
    cut = aligner.cut(recorded(TEXT, times={1: None, 5: None}), TEXT.replace("two ", ""))
    assert len(cut.pieces) == 1
    assert [word.text for word in cut.alignment.words if word.status == "unspoken"] == ["six"]


def test_the_take_that_was_struck_out_goes(recorded):
    result = with_word(recorded("I said the the word."), 3, extra={"struck": True})
    for text in (None, "I said the word."):
        cut = aligner.cut(result, text)
        assert (has(cut, 1.1, 1.4), has(cut, 1.4, 1.7), cut.alignment.text) == (True, False, "I said the word.")


def test_a_cut_on_an_uncertain_word_is_named(talk):
    cut = aligner.cut(with_word(talk, 0, status="uncertain"), "One three four. Five six seven eight. Nine ten twelve.")
    assert [change.uncertain for change in cut.changes] == [("One",), ()]


def test_phones_move_with_their_word(talk):
    result = with_word(talk, 2, phones=(Phone("θ", 1.1, 1.2), Phone("i", 1.2, 1.4)))
    word = aligner.cut(result, "three four.").alignment.words[0]
    assert [(p.start, p.end) for p in word.phones] == [
        (word.start, pytest.approx(word.start + 0.1)),
        (pytest.approx(word.start + 0.1), word.end),
    ]


def test_subtitles_keep_their_styling(recorded):
    cues = ["<i>One two three</i> four.", "Five six.", "Tom &amp; <b>seven</b> eight."]
    typed = "WEBVTT\n" + "".join(f"\n00:0{n}.000 --> 00:0{n}.900 line:0\n{cue}\n" for n, cue in enumerate(cues))
    written = aligner.cut(recorded(read_transcript(typed)), "One three four. Tom & seven.").alignment.render("vtt")
    assert [row for row in written.splitlines()[1:] if row and "line:0" not in row] == [
        "<i>One three</i> four.",
        "Tom &amp; <b>seven.</b>",
    ]


def test_a_part_of_a_file(timed, tones, recorded, tmp_path):
    result = timed(TEXT, extra={"batch": {"offset": 2.013}})
    samples = np.concatenate([np.full(round(2.013 * 8000), 0.9), tones(result), np.full(8000, 0.9)])
    cut = aligner.cut(recorded(result, samples), "One two three four. Nine ten eleven twelve.")
    cut.save(tmp_path / "a.wav", tmp_path / "a.json", tmp_path / "a.fcpxml")
    assert np.abs(soundfile.read(tmp_path / "a.wav")[0][160:-160]).max() < 0.4  # its ends fall on frames
    assert Alignment.load(tmp_path / "a.json").extra is None
    assert 'start="101/50s"' in (tmp_path / "a.fcpxml").read_text()


def test_the_command_needs_no_torch_and_its_result_can_be_cut_again(talk, tmp_path):
    talk.save(tmp_path / "talk.json")
    program = "import sys; sys.modules['torch'] = None; from aligner.cli.main import main; main()"
    arguments = ["cut", "talk.json", "--text", "-", "-o", "a.mp3", "-o", "a.json", "-o", "a.srt"]
    edited = "Nine ten eleven twelve. One too three four very"
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], input=edited, text=True, capture_output=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert all(part in done.stderr for part in ('removed "Five six seven eight."', '"two → too"', "1 cut, 1 move"))
    assert "Nine ten eleven twelve." in (tmp_path / "a.srt").read_text()
    assert aligner.cut(tmp_path / "a.json", "One two three four").changes[0].text == "Nine ten eleven twelve."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.wav -o {audio}", "would replace the input"),
        ("--text edited.txt -o a.wav -o edited.txt", "would replace the input"),
        ("-o a.wav -o talk.json", "would replace the input"),
        ("-o a.wav -o a.mp4", "has no picture"),
        ("-o a.wav -o a.xyz", "use one of .wav"),
        ("-o a.srt -o a.html", "needs the cut recording"),
        ("-o a.wav -o a.edl --fps 12", "no timecode for 12"),
        ("--text nowhere.txt -o a.wav", "nowhere.txt: no such file"),
        ("--audio short.wav -o a.wav", "it lasts 1.0 s, but the result is of"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, talk, arguments, message):
    talk.save("talk.json")
    Path("edited.txt").write_text("One two.")
    soundfile.write("short.wav", np.zeros(8000), 8000)
    status, _, said = command("cut", "talk.json", *arguments.format(audio=talk.audio).split())
    assert (status, message in said, list(Path().glob("a.*"))) == (1, True, [])


def test_another_recording_of_the_same_length_is_named(talk, tones, tmp_path, caplog):
    aligner.cut(talk, audio=talk.audio)
    assert not caplog.text
    soundfile.write(tmp_path / "master.wav", tones(talk) / 2, 8000)
    aligner.cut(talk, audio=tmp_path / "master.wav")
    assert "master.wav: it is not the file that was aligned" in caplog.text


def test_xml_is_subtitles_if_the_format_says_so(talk, tmp_path):
    aligner.cut(talk).save(tmp_path / "a.xml", format="ttml")
    assert "<tt " in (tmp_path / "a.xml").read_text()


def test_a_mismatch_is_refused(talk):
    with pytest.raises(aligner.AlignerError, match="no guide for cutting"):
        aligner.cut(replace(talk, verdict="mismatch"), fillers=True)


def test_a_break_set_by_hand_outlives_its_word(timed, recorded):
    result = timed("We planted the old orchard here\nlast spring")
    words = list(result.words)
    words[2], words[5] = replace(words[2], break_before="cue"), replace(words[5], break_before="row")
    cut = aligner.cut(recorded(replace(result, words=tuple(words))), "We planted orchard\nlast spring").alignment
    assert [(word.text, word.break_before) for word in cut.words if word.break_before] == [("orchard", "cue")]
