"""TTML in and out, with ttconv as the judge."""

import re
from xml.etree import ElementTree

import pytest
from ttconv.imsc.reader import to_model
from ttconv.srt.writer import from_model

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.formats.subtitles.restamp import restamp

DOCUMENT = """\
<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling" \
xmlns:ttp="http://www.w3.org/ns/ttml#parameter" xmlns:ttm="http://www.w3.org/ns/ttml#metadata" xml:lang="de" {top}>
<head><metadata><ttm:agent xml:id="a"><ttm:name>Ana</ttm:name></ttm:agent></metadata>
<styling><style xml:id="it" tts:fontStyle="italic"/></styling>
<layout><region xml:id="up" tts:origin="10% 5%" tts:extent="80% 20%"/></layout></head>
<body region="up">{body}</body>
</tt>
"""
# Each says "one" from 10 to 12 s and "two" from 14 to 15 s.
TIMED = {
    "clock": ("", '<div><p begin="00:00:10.000" end="00:00:12.000">one</p><p begin="14s" dur="1000ms">two</p></div>'),
    "ticks": (
        'ttp:tickRate="1000"',
        '<div><p begin="10000t" end="12000t">one</p><p begin="14000t" dur="1s">two</p></div>',
    ),
    "frames": (
        'ttp:frameRate="25"',
        '<div><p begin="250f" end="300f">one</p><p begin="00:00:14:00" end="15s">two</p></div>',
    ),
    "ticks of frames": (
        'ttp:frameRate="25" ttp:subFrameRate="2"',
        '<div><p begin="500t" end="600t">one</p><p begin="00:00:13:24.2" end="00:00:15:00.0">two</p></div>',
    ),
    "code": (
        'ttp:frameRate="25" ttp:timeBase="smpte"',
        '<div><p begin="00:00:10:00" end="00:00:12:00">one</p><p begin="00:00:14:00" end="00:00:15:00">two</p></div>',
    ),
    "nested": ("", '<div begin="9s"><p begin="1s" end="3s">one</p><div begin="5s" end="6s"><p>two</p></div></div>'),
    "spans": (
        "",
        '<div><p><span begin="10s" end="12s">one</span></p><p begin="14s" end="15s"><span>two</span></p></div>',
    ),
    "sequence": ("", '<div timeContainer="seq"><p begin="10s" dur="2s">one</p><p begin="2s" dur="1s">two</p></div>'),
}


def by_ttconv(text):
    converted = from_model(to_model(ElementTree.ElementTree(ElementTree.fromstring(text))))
    return cues(re.sub("</?font.*?>", "", converted))


def cues(text):
    return [(line.source["start"], line.source["end"], line.text) for line in read_transcript(text).lines]


@pytest.mark.parametrize("name", TIMED)
def test_every_way_of_timing_is_read_and_moved(name):
    old = DOCUMENT.format(top=TIMED[name][0], body=TIMED[name][1])
    assert cues(old) == [(10, 12, "one"), (14, 15, "two")]
    new = restamp(old, "ttml", lambda start, end: (1, 3) if start == 10 else (20.4, 22))
    assert cues(new) == [(1, 3, "one"), (20.4, 22, "two")]
    if name != "ticks of frames":  # which ttconv does not read
        assert by_ttconv(new) == cues(new)
    assert old[old.index("<head>") : old.index("<body")] in new


def test_ttconv_reads_ours_back_with_the_same_cues(sample):
    result = sample("orchard")
    assert by_ttconv(result.render("ttml")) == cues(result.render("ttml")) == cues(result.render("srt"))


def test_text_stays_text(hostile):
    assert [text for *_, text in cues(hostile.render("ttml"))] == [line.text for line in hostile.lines]


def test_styles_place_and_speaker_carry_over_and_retiming_keeps_the_rest(make):
    body = """<div><p xml:id="c1" ttm:agent="a" begin="{}" end="{}">
        Salt &amp; <span style="it" tts:color="red">pepper</span> <br/>
        please</p><!-- a remark --></div>"""
    old = DOCUMENT.format(top='ttp:cellResolution="40 19"', body=body.format("00:01:00.000", "00:01:02.000"))
    result = make(read_transcript(old), [(1, 2), (2, 3), (3, 4)])
    assert result.render("ttml") == old.replace("00:01:00.", "00:00:01.").replace("00:01:02.", "00:00:04.")
    assert result.render("srt").endswith("{\\an8}Salt & <i>pepper</i>\nplease\n\n")
    assert result.lines[0].speaker == "Ana"
    again = make(read_transcript(result.render("srt")), [(1, 2), (2, 3), (3, 4)]).render("ttml")
    assert read_transcript(again).lines[0].source["markup"] == result.lines[0].source["markup"]
    assert len(cues(result.render("ttml", word_cues=True))) == 3


def test_text_that_is_never_shown_is_left_out():
    body = """<div><p begin="1s" end="2s">one <span tts:display="none">a<span tts:display="auto">b</span><br/></span>
        <span tts:visibility="hidden">c <span tts:visibility="visible">two</span></span>
        <span tts:display="none"><set begin="0.5s" tts:display="auto"/>three</span></p></div>
        <div tts:display="none"><p begin="3s" end="4s">d</p></div>"""
    assert cues(DOCUMENT.format(top="", body=body)) == [(1, 2, "one two three")]


@pytest.mark.parametrize("top", ['ttp:frameRate="0"', 'ttp:tickRate="fast"', 'ttp:timeBase="clock"'])
def test_a_rate_that_cannot_be_used_is_named(top):
    with pytest.raises(TranscriptError, match="in line 2 cannot be used"):
        read_transcript(DOCUMENT.format(top=top, body=TIMED["clock"][1]))


def test_dfxp_is_read():
    old = DOCUMENT.format(top="", body=TIMED["clock"][1]).replace("ns/ttml", "2006/10/ttaf1")
    assert cues(old) == [(10, 12, "one"), (14, 15, "two")]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<div><p>one</div>", r"it is not well-formed XML \(line 6: mismatched tag"),
        ('<div><p begin="soon">one</p></div>', "begin='soon' in line 6 is not a time"),
        ('<div><p tts:visibility="dim">one</p></div>', "a style or a namespace is not one that TTML allows"),
        ("<div/>", "it has no words"),
    ],
)
def test_a_broken_document_gets_one_line(body, message):
    with pytest.raises(TranscriptError, match=f"^the transcript: {message}"):
        read_transcript(DOCUMENT.format(top="", body=body))
