import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner import writers
from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript

TIMES = "00:00:01,000 --> 00:00:02,500"


def as_typed(line):
    """The text of a cue with its tags and escapes, in the format that it was read from."""
    parts, done = [], 0
    for offset, length, typed in (line.source or {}).get("markup", ()):
        parts += [line.text[done:offset], typed]
        done = offset + length
    return "".join(parts) + line.text[done:]


def texts(content):
    return [line.text for line in read_transcript(content).lines]


def test_srt_keeps_ids_times_breaks_and_styling():
    typed = '{\\an8}<font color="red">Salt &amp; <i>pepper</i></font>\n<inaudible> {sic} a --> b'
    transcript = read_transcript(f"7\n{TIMES} X1:10 X2:20\n{typed}\n\n8\n{TIMES}\n\n9\n{TIMES}\nEnd")
    first, last = transcript.lines
    assert first.text == "Salt & pepper\n<inaudible> {sic} a --> b"
    assert as_typed(first) == typed
    assert first.source["settings"] == "X1:10 X2:20"
    assert last.source == {"start": 1.0, "end": 2.5, "id": "9", "before": TIMES}
    assert (transcript.source, last.start) == ({"format": "srt"}, None)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    cues=st.lists(st.lists(st.sampled_from(["1", "2", "1984", "Hello there."]), min_size=1, max_size=2), min_size=1),
    numbered=st.booleans(),
    n_blank=st.integers(0, 3),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n", " \n", "\t\r\n  "]),
    times=st.sampled_from([TIMES, "0:0:1.0-->0:0:2.5", "00:00:01:000 -> 00:00:02:500"]),
)
def test_untidy_srt_gives_the_same_words(cues, numbered, n_blank, line_end, times):
    if line_end == "\r\r\n" and not numbered:  # Every line stands apart, so a number after text could be either.
        cues = [cue[:1] for cue in cues]
    blocks = [[str(n)] * numbered + [times, *cue] + [""] * n_blank for n, cue in enumerate(cues, 1)]
    assert texts(line_end.join(line for block in blocks for line in block)) == ["\n".join(cue) for cue in cues]


def test_srt_with_only_some_numbers():
    assert texts(f"1\n{TIMES}\n2\n\n{TIMES}\nb\n\n3\n{TIMES}\nc") == ["2", "b", "c"]


def test_relatives_of_srt():
    assert texts("[00:00.000 --> 00:04.000]  One.\n[00:04.000 --> 00:05.000]  Two.") == ["One.", "Two."]
    assert texts("0:00:00.500,0:00:02.000\nOne.\n\n0:00:02.000,0:00:03.000\nTwo.") == ["One.", "Two."]


def test_srt_says_what_it_cannot_use(caplog):
    assert texts(f"My film\n\n1\n{TIMES}\nOne.") == ["One."]
    assert "My film" in caplog.text
    with pytest.raises(TranscriptError, match="times in line 4"):
        read_transcript(f"{TIMES}\nOne.\n\n00:00:03,000 --> \nTwo.")


def test_webvtt_keeps_its_header_notes_voices_and_escapes():
    header = "WEBVTT - A title\n\nSTYLE\n::cue { color: red }"
    transcript = read_transcript(
        f"{header}\n\nintro\n00:01.000 --> 00:02.000 line:0 align:start\n"
        "<v.loud Anna B>Salt &amp; <00:01.500><c.red>pepper</c>\n1 &lt; 2\n\nNOTE check\nthis\n\n"
        "01:00:03.000 --> 01:00:04.000\nNOTE well: <ruby>漢<rt>かん</rt></ruby>\n\nNOTE the end\n"
    )
    first, second = transcript.lines
    assert transcript.source == {"format": "vtt", "header": header, "footer": "NOTE the end"}
    assert (first.text, first.speaker) == ("Salt & pepper\n1 < 2", "Anna B")
    assert as_typed(first) == "<v.loud Anna B>Salt &amp; <c.red>pepper</c>\n1 &lt; 2"
    assert (first.source["id"], first.source["settings"]) == ("intro", "line:0 align:start")
    assert (second.text, second.source["before"], second.source["start"]) == ("NOTE well: 漢", "NOTE check\nthis", 3603)


def test_scrolling_captions_say_each_line_once():
    cues = [" \none<00:00:01.000><c> two</c>", "one two\n ", "one two\nthree<00:00:03.000><c> four</c>"]
    content = "WEBVTT\nKind: captions\n\n" + "".join(f"00:00.000 --> 00:01.000\n{cue}\n\n" for cue in cues)
    assert texts(content) == ["one two", "three four"]


def test_ass_keeps_styles_and_leaves_out_what_is_not_said():
    header = "[Script Info]\nTitle: x\n\n[Events]\nFormat: Layer, Start, End, Style, Name, Text"
    drawing = r"Dialogue: 0,0:00:00.00,0:00:09.00,Sign,,{\p1}m 0 0 l 9 9{\p0}"
    transcript = read_transcript(
        "\n".join(
            [
                header,
                r"Dialogue: 0,0:00:05.00,0:00:06.00,Song,,{\k20}La{\kf30\b1}ter",
                drawing,
                r"Dialogue: 1,0:00:01.00,0:00:02.50,Default,Anna,{\i1}Yes,{\i0} now\Nor\hnever \{sic\}{a remark}",
                "Comment: 0,0:00:07.00,0:00:08.00,Default,,Not shown",
                "\n[Fonts]\nfontname: a.ttf",
            ]
        )
    )
    first, second = transcript.lines
    assert (first.text, first.speaker) == ("Yes, now\nor\xa0never {sic}", "Anna")
    assert as_typed(first) == r"{\i1}Yes,{\i0} now\Nor\hnever \{sic\}{a remark}"
    assert first.source["fields"] == {"Layer": "1", "Style": "Default", "Name": "Anna"}
    assert (first.source["before"], first.source["end"]) == (drawing, 2.5)
    assert (second.text, as_typed(second)) == ("Later", r"La{\b1}ter")
    assert transcript.source["header"] == header
    assert transcript.source["footer"].endswith("Not shown\n\n[Fonts]\nfontname: a.ttf")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(["a", "é b", r"{\i1}", r"\N", r"\h", r"\{", ","])))
def test_markup_gives_the_cue_back_as_typed(pieces):
    typed = "x" + "".join(pieces)
    [line] = read_transcript(f"[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{typed}").lines
    assert as_typed(line) == typed


def test_lrc_repeats_a_chorus_and_drops_old_word_times():
    transcript = read_transcript(
        "[ti:A song]\n[offset:+500]\n[00:01.00][00:09.50]La la\n[00:05.00]<00:05.00> In <00:05.50> be<00:06.00>tween\n"
        "[Chorus: Anna]\n[00:12.00]\n"
    )
    assert [line.text for line in transcript.lines] == ["La la", "In between", "[Chorus: Anna]", "La la"]
    assert [line.source for line in transcript.lines] == [
        {"start": 0.5},
        {"start": 4.5},
        None,
        {"start": 9, "end": 11.5},
    ]
    assert transcript.source == {"format": "lrc", "header": "[ti:A song]"}


def test_srt_entities_are_characters(aligned):
    result = aligned(f"{TIMES}\nRope&nbsp;&amp;&#160;tar, it&#39;s R&D; &notes;&nbsp;")
    assert [word.text for word in result.words] == ["Rope", "&", "tar,", "it's", "R&D;", "&notes;"]
    assert "Rope\xa0&amp;\xa0tar, it's" in writers.render(result, "vtt", writers.Request("a"))
    assert "Rope&nbsp;&amp;&#160;tar" in writers.render(result, "srt", writers.Request("a"))


def test_ruby_in_srt_is_markup():
    assert texts(f"{TIMES}\n<ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>へ") == ["港へ"]


@pytest.mark.parametrize("between", ["", "\n", "\n\ufeff"])
def test_the_joined_parts_of_a_stream_are_one_file(between):
    cues = [f"00:0{k}.000 --> 00:0{k + 1}.000\n{text}\n" for k, text in enumerate(["One", "Two", "Two"])]
    parts = ["\n".join(cues[:2]), "", "\n".join(cues[1:])]
    header = "WEBVTT\nX-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:0\nKind: captions\n\n"
    assert texts(between.join(header + part for part in parts)) == ["One", "Two", "Two"]
