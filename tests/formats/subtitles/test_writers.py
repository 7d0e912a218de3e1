"""Each subtitle format, read back by other people's readers."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pysubs2
import pytest
import webvtt

from aligner.formats.read import read_transcript
from aligner.formats.subtitles.markup import WORD_JOINER
from aligner.result import Alignment


def lines(result):
    return [line.text for line in result.lines]


def seen(text):
    return text.replace(WORD_JOINER, "")


@pytest.fixture
def retimed(make, written, tmp_path):
    def retime(name, content, output=None, times=None, unspoken=(), **options):
        (tmp_path / name).write_text(content, "utf-8")
        saved = written(make(read_transcript(tmp_path / name), times, unspoken=unspoken), "result.json")
        return written(Alignment.load(saved), output or f"new-{name}", **options)

    return retime


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.ass", "a.lrc"])
def test_no_text_breaks_a_cue_for_ffmpeg(hostile, written, ffmpeg, name):
    packets = ffmpeg("-i", written(hostile, name), "-map", "0", "-c", "copy", "-f", "framecrc", "-").decode()
    unit = 1 / int(re.search(r"#tb 0: 1/(\d+)", packets)[1])
    rows = [row.split(",") for row in packets.splitlines() if not row.startswith("#")]
    starts = [int(row[2]) * unit for row in rows if int(row[4]) > 2]  # not LRC's empty lines
    assert starts == pytest.approx([line.start for line in hostile.lines])


@pytest.mark.parametrize("name", ["a.vtt", "a.ass"])
def test_our_own_reader_gets_the_text_back(hostile, written, name):
    assert list(map(seen, lines(read_transcript(written(hostile, name))))) == lines(hostile)


def test_srt_is_as_typed_with_a_warning(hostile, written, caplog):
    cues = pysubs2.load(written(hostile, "a.srt"), keep_html_tags=True)
    assert [seen(cue.text) for cue in cues] == lines(hostile)
    assert [WORD_JOINER in cue.text for cue in cues[:3]] == [False] * 3
    assert 'SRT has no escapes, so a player may hide or obey "<b>", "</b>", "&amp;", "-->", "{braces}"' in caplog.text


def test_webvtt_round_trips(hostile, written):
    cues = webvtt.read(str(written(hostile, "a.vtt")))
    assert [html.unescape(cue.text) for cue in cues] == lines(hostile)
    assert [cue.start for cue in cues[:2]] == ["00:00:01.000", "00:00:03.300"]


def test_a_speaker_cannot_break_a_cue(make, written):
    result = make("hello")
    result = replace(result, lines=(replace(result.lines[0], speaker="A, <b>\n\n--"),))
    (cue,) = webvtt.read(str(written(result, "a.vtt")))
    assert (html.unescape(cue.voice).strip(), cue.text) == ("A, <b>", "hello")
    (event,) = pysubs2.load(written(result, "a.ass"))
    assert (event.name, event.plaintext) == ("A; <b> --", "hello")


def test_ass_karaoke_follows_the_words(sample, written):
    result, times = sample("orchard"), []
    for event in pysubs2.load(written(result, "a.ass")):
        now = event.start / 1000
        for length, text in re.findall(r"\{\\k(\d+)\}([^{]*)", event.text):
            times += [now, now + int(length) / 100] if text else []
            now += int(length) / 100
    assert times == pytest.approx([time for word in result.words for time in (word.start, word.end)], abs=0.0051)


def test_libass_draws_braces_and_backslashes(make, written, ffmpeg):
    """pysubs2 drops whatever is in braces, escaped or not, so the judge here is the renderer."""

    def ink(text):
        video = ["-f", "lavfi", "-i", "color=s=640x360:r=1:d=1", "-vf", f"ass={written(make(text, [(0, 2)]), 'a.ass')}"]
        frame = np.frombuffer(ffmpeg(*video, "-pix_fmt", "gray", "-f", "rawvideo", "-"), np.uint8).reshape(360, 640)
        return [np.ptp(np.flatnonzero((frame > 100).any(axis))) for axis in (0, 1)]

    width, height = ink("(hidden)")
    assert ink("{hidden}")[0] == pytest.approx(width, rel=0.15)
    assert ink(r"(hid\Nden)")[1] == pytest.approx(height, rel=0.2)


def test_lrc_has_word_times_and_warns_of_what_looks_like_a_tag(make, hostile, written, caplog):
    result = make("[Chorus: Ana]\nla di da\nend", [(61, 61.5), (61.5, 62), (62.25, 63), (70, 71)])
    assert written(result, "a.lrc").read_text().splitlines()[2:] == [
        "[01:01.00]<01:01.00>la <01:01.50>di<01:02.00> <01:02.25>da<01:03.00>",
        "[01:03.00]",
        "[01:10.00]<01:10.00>end<01:11.00>",
        "[01:11.00]",
    ]
    assert 'LRC has no escapes, so a player may hide or obey "[Chorus: Ana]"' in caplog.text
    for each in result, hostile:
        assert list(map(seen, lines(read_transcript(written(each, "b.lrc"))))) == lines(each)


def test_a_shifted_and_stretched_srt_comes_back_on_time(sample, retimed):
    truth, old = sample("orchard"), pysubs2.SSAFile()
    cues = [(line.start, line.end, "<i>" + line.text.replace(" ", "\\N", 1) + "</i>") for line in truth.lines]
    cues.insert(3, (cues[2][1] + 0.1, cues[3][0] - 0.1, "[wind]"))
    for start, end, text in cues:
        old.append(pysubs2.SSAEvent(round(7000 + 1040 * start), round(7000 + 1040 * end), text))
    times = [(word.start, word.end) for word in truth.words]
    new = pysubs2.load(retimed("a.srt", old.to_string("srt"), times=times), keep_html_tags=True)
    assert [cue.text for cue in new] == [text for _, _, text in cues]
    assert [cue.start / 1000 for cue in new] == pytest.approx([start for start, _, _ in cues], abs=0.1)
    assert [cue.end / 1000 for cue in new] == pytest.approx([end for _, end, _ in cues], abs=0.11)


def test_a_note_moves_as_its_neighbours_did(retimed):
    old = "00:00:10,000 --> 00:00:11,000\none\n\n00:00:30,000 --> 00:00:36,000\n♪\n\n00:00:50,000 --> 00:00:51,000\ntwo"
    note = pysubs2.load(retimed("a.srt", old, times=[(1, 2), (21, 22)]))[1]
    assert (note.start, note.end) == (11_000, 17_000)


VTT = """\
WEBVTT - a title

STYLE
::cue(.loud) {{ color: red }}

intro
{0} line:0 align:start
<v Ana>Salt &amp; <c.loud>pepper</c>
>> on <i>two rows</i>

NOTE a remark

{1}
Last one

NOTE the end
"""

ASS = """\
[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize
Style: Sign,Serif,30

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Sign,,0,0,0,,a remark
Dialogue: 2,TIMES,Sign,Ana,1,2,3,fx,{\\an8}{\\k9}One, {\\i1}two{\\i0}\\N\\Nthree\\hfour

[Fonts]
"""


def test_webvtt_keeps_everything_but_its_times(retimed):
    old = VTT.format("01:00.000 --> 01:02.000", "01:03.000 --> 01:04.000")
    new = VTT.format("00:00:01.000 --> 00:00:02.500", "00:00:03.000 --> 00:00:03.834")
    assert retimed("a.vtt", old).read_text() == new


def test_ass_keeps_its_styles_and_gets_new_karaoke(retimed):
    new = ASS.replace("TIMES", "0:00:01.00,0:00:01.95").replace("k9", "k30").replace("two", r"{\k30}two")
    written = retimed(
        "a.ass",
        ASS.replace("TIMES", "0:01:00.00,0:01:02.00"),
        times=[(1, 1.3), (1.3, 1.6), (1.6, 1.75), (1.75, 1.9)],
    )
    assert written.read_text() == new.replace("three", r"{\k15}three").replace("four", r"{\k15}four")


def test_lrc_keeps_its_tags_and_long_lines(retimed):
    long = "la " * 39 + "la"
    new = retimed("a.lrc", f"[ar:Ana]\n[offset:500]\n[01:00.00]{long}\n").read_text()
    assert re.sub("<.*?>", "", new) == f"[ar:Ana]\n[00:01.00]{long}\n[00:13.00]\n"


def test_styling_carries_over_to_another_format(retimed):
    ass, vtt = ASS.replace("TIMES", "0:01:00.00,0:01:02.00"), VTT.format(*["01:00.000 --> 01:02.000"] * 2)
    assert retimed("a.ass", ass, "b.srt").read_text().endswith("\n{\\an8}One, <i>two</i>\nthree\xa0four\n\n")
    assert retimed("a.ass", ass, "b.vtt").read_text().endswith("\n<v Ana>One, <i>two</i>\nthree\xa0four\n")
    event = pysubs2.load(retimed("a.vtt", vtt, "b.ass"))[0]
    assert (event.name, re.sub(r"\{\\k\d+\}", "", event.text)) == ("Ana", r"Salt & pepper\N>> on {\i1}two rows{\i0}")


def test_word_cues_keep_the_styling_around_them(retimed):
    new = retimed("a.srt", "1\n00:01:00,000 --> 00:01:02,000\n<i>one two</i>\n<b>three</b>", word_cues=True)
    assert [cue.text for cue in pysubs2.load(new, keep_html_tags=True)] == ["<i>one</i>", "<i>two</i>", "<b>three</b>"]


def test_ass_dialogue_without_karaoke_gains_none(retimed):
    plain = ASS.replace(r"{\k9}", "")
    times = [(1, 1.3), (1.3, 1.6), (1.6, 1.75), (1.75, 1.9)]
    written = retimed("a.ass", plain.replace("TIMES", "0:00:41.00,0:00:42.00"), times=times)
    assert written.read_text() == plain.replace("TIMES", "0:00:01.00,0:00:01.95")


def test_a_dropped_label_becomes_the_formats_own_speaker(written):
    result = Alignment.load(Path(__file__).parents[1] / "result-v1.json")
    result = replace(result, source=None, lines=(replace(result.lines[0], speaker="HOST"),))
    assert webvtt.read(written(result, "a.vtt"))[0].raw_text == "HOST: Hello 🌍 café."
    assert webvtt.read(written(result, "a.vtt", drop_notes=True))[0].raw_text == "<v HOST>Hello 🌍 café."
    (event,) = pysubs2.load(written(result, "a.ass", drop_notes=True))
    assert (event.name, event.plaintext) == ("HOST", "Hello 🌍 café.")
    assert Alignment.load(written(result, "a.json", drop_notes=True)) == result


def test_retimed_cues_lose_their_notes_and_keep_their_styling(retimed):
    old = [
        "<i>[wind &amp; rain]</i>\nANA: Salt &amp; <b>pepper</b> ♪",
        "[door]",
        "- Who?\n- [knocks]\n- BEN: <i>Me</i>",
    ]
    content = "WEBVTT\n\n" + "".join(f"NOTE {k}\n\n00:0{k}.000 --> 00:09.000\n{cue}\n\n" for k, cue in enumerate(old))
    assert retimed("a.vtt", content, drop_notes=True).read_text() == (
        "WEBVTT\n\nNOTE 0\n\n00:00:01.000 --> 00:00:01.834\nSalt &amp; <b>pepper</b>\n\nNOTE 1\n\n"
        "NOTE 2\n\n00:00:02.100 --> 00:00:02.934\n- Who?\n- <i>Me</i>\n"
    )
