"""Tiers for several speakers, in and out."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import parselmouth
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parselmouth.praat import call
from speach import elan

from aligner import AlignerError, Alignment, Filler, Line, Phone, Word
from aligner.formats.read import read_transcript

EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0">
<HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="500"/>
</HEADER>
<TIME_ORDER>{slots}</TIME_ORDER>
<TIER TIER_ID="ref@A" PARTICIPANT="Ana" LINGUISTIC_TYPE_REF="top">{a1}</TIER>
<TIER TIER_ID="tx@A" PARTICIPANT="Ana" PARENT_REF="ref@A" LINGUISTIC_TYPE_REF="under">{a2}</TIER>
<TIER TIER_ID="ft@A" PARTICIPANT="Ana" PARENT_REF="tx@A" LINGUISTIC_TYPE_REF="under">{a3}</TIER>
<TIER TIER_ID="tx@B" LINGUISTIC_TYPE_REF="top">{a4}</TIER>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="top" TIME_ALIGNABLE="true"/>
<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="under" CONSTRAINTS="Symbolic_Association" TIME_ALIGNABLE="false"/>
</ANNOTATION_DOCUMENT>"""
TIMED = (
    '<ALIGNABLE_ANNOTATION ANNOTATION_ID="a{}" TIME_SLOT_REF1="ts{}" TIME_SLOT_REF2="ts{}">{}</ALIGNABLE_ANNOTATION>'
)
UNDER = '<REF_ANNOTATION ANNOTATION_ID="a{}" ANNOTATION_REF="a{}" LANG_REF="spa">{}</REF_ANNOTATION>'
VALUE = "<ANNOTATION_VALUE>{}</ANNOTATION_VALUE>".format
ANNOTATIONS = {
    "a1": TIMED.format(1, 0, 3, VALUE("story.001")),
    "a2": UNDER.format(2, 1, VALUE("Salt &amp; pepper")),
    "a3": UNDER.format(3, 2, VALUE("Sal y pimienta")),
    "a4": TIMED.format(4, 1, 2, VALUE("Yes")),
}
EAF = EAF.format(
    slots="".join(f'<TIME_SLOT TIME_SLOT_ID="ts{i}" TIME_VALUE="{1000 * i}"/>' for i in range(4)),
    **{key: f"<ANNOTATION>{value}</ANNOTATION>" for key, value in ANNOTATIONS.items()},
)


def timed(transcript, **fields):
    """Each line's words share its span."""
    words, lines = [], []
    for line, (start, end) in zip(transcript.lines, transcript.spans, strict=True):
        at, step = line.char_start, (end - start) / len(line.text.split())
        for i, text in enumerate(line.text.split()):
            words.append(Word(text, start + i * step, start + (i + 1) * step, 0.9, "aligned", at, at + len(text)))
            at += len(text) + 1
        lines.append(replace(line, start=start, end=end))
    made_with = {"speakers": {"Ana": 1, "B": 2}}
    whole = Alignment("a.wav", "en", 9, "match", made_with, transcript.text, tuple(words), tuple(lines))
    return replace(whole, **{"source": transcript.source, **fields})


def praat_tiers(result, tmp_path):
    result.save(tmp_path / "a.TextGrid")
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    return [call(grid, "Get tier name", n + 1) for n in range(call(grid, "Get number of tiers"))]


def test_elan_gives_each_speakers_text_and_times():
    read = read_transcript(EAF)
    assert [(line.speaker, line.text) for line in read.lines] == [("Ana", "Salt & pepper"), ("B", "Yes")]
    assert read.spans == ((0.5, 3.5), (1.5, 2.5))
    assert read_transcript(EAF, tier="ft@A").text == "Sal y pimienta"
    assert read_transcript(EAF, tier=["tx@B", 3, "TX@B"]).text == "Sal y pimienta\nYes"


@pytest.mark.parametrize(
    ("content", "cause"), [(EAF[:-40], "cut off"), (EAF.replace('REF1="ts1"', 'REF1="x"'), "missing")]
)
def test_a_broken_elan_file_is_named(tmp_path, content, cause):
    (tmp_path / "a.eaf").write_text(content)
    with pytest.raises(AlignerError, match=rf"a\.eaf: .*{cause}"):
        read_transcript(tmp_path / "a.eaf")


def test_elan_keeps_its_own_tiers_and_another_reader_opens_it(tmp_path):
    timed(read_transcript(EAF)).save(tmp_path / "a.json")
    Alignment.load(tmp_path / "a.json").save(tmp_path / "a.eaf")
    tiers = {tier.ID: tier for tier in elan.read_eaf(tmp_path / "a.eaf")}
    assert list(tiers) == ["ref@A", "tx@A", "ft@A", "tx@B", "Ana - words", "Ana - lines", "B - words", "B - lines"]
    words = [(one.text, one.from_ts.sec, one.to_ts.sec) for one in tiers["Ana - words"]]
    assert (words, tiers["Ana - words"].participant) == ([("Salt", 0, 1), ("&", 1, 2), ("pepper", 2, 3)], "Ana")
    old, new = (root.findall("TIER")[:4] for root in map(ElementTree.XML, (EAF, (tmp_path / "a.eaf").read_text())))
    assert [[part.attrib for part in tier.iter()] for tier in new] == [[p.attrib for p in tier.iter()] for tier in old]


@pytest.mark.parametrize("names", ["a{}", "slot-{}-ts9", "t{}x"])
def test_time_slots_may_have_any_names(names, written):
    renamed = re.sub(r'"ts(\d)"', lambda found: f'"{names.format("zyxwvutsrq"[int(found[1])])}"', EAF)
    assert renamed != EAF
    wanted, found = (elan.read_eaf(written(timed(read_transcript(text)), "a.eaf")) for text in (EAF, renamed))
    for one, other in zip(wanted, found, strict=True):
        assert [(a.text, a.from_ts.sec, a.to_ts.sec) for a in one] == [
            (a.text, a.from_ts.sec, a.to_ts.sec) for a in other
        ]


def test_annotations_may_have_names_with_no_digit():
    renamed = re.sub(r'"a(\d)"', lambda found: f'"{"vwxyz"[int(found[1])]}"', EAF)
    assert read_transcript(renamed).spans == read_transcript(EAF).spans
    assert 'ANNOTATION_ID="x" ANNOTATION_REF="w"' in timed(read_transcript(renamed)).render("eaf")


def test_tiers_are_named_by_speaker(tmp_path):
    result = timed(read_transcript(EAF), source=None, fillers=(Filler(4, 4.3, "B"),))
    assert praat_tiers(result, tmp_path) == ["Ana - words", "Ana - lines", "B - words", "B - lines", "B - fillers"]
    labelled = replace(result, made_with={}, fillers=())
    assert praat_tiers(labelled, tmp_path)[:3] == ["words", "lines", "Ana - words"]
    words = tuple(replace(word, phones=(Phone("s", word.start, word.end),)) for word in result.words)
    assert praat_tiers(replace(result, words=words), tmp_path)[:3] == ["Ana - words", "Ana - phones", "Ana - lines"]


def test_ctm_rttm_and_the_table_name_channels_and_speakers(tmp_path):
    result = timed(read_transcript(EAF))
    assert result.render("ctm").splitlines()[2:] == ["a 1 2.500 1.000 pepper 0.900", "a 2 1.500 1.000 Yes 0.900"]
    assert result.render("rttm").splitlines() == [
        "SPEAKER a 1 0.500 3.000 <NA> <NA> Ana <NA> <NA>",
        "SPEAKER a 2 1.500 1.000 <NA> <NA> B <NA> <NA>",
    ]
    assert result.render("table").splitlines()[-1].split()[-2:] == ["B", "Yes"]
    with pytest.raises(AlignerError, match=r"RTTM.*no words"):
        read_transcript(result.render("rttm"))


@pytest.mark.parametrize("format", ["tsv", "csv", "ctm", "table", "textgrid", "eaf"])
def test_phones_and_fillers_are_written_and_are_not_read_back_as_words(format):
    result = timed(read_transcript(EAF), source=None, fillers=(Filler(4, 4.3),))
    words = tuple(replace(word, phones=(Phone("ʃ", word.start, word.end),)) for word in result.words)
    written = replace(result, words=words).render(format)
    assert written.count("ʃ") == (0 if format == "ctm" else 4)
    assert sorted(read_transcript(written).text.split()) == ["&", "Salt", "Yes", "pepper"]


@settings(max_examples=25)
@given(
    st.lists(st.text('a<&"é=', min_size=1, max_size=4), min_size=2, max_size=4), st.sampled_from(["textgrid", "eaf"])
)
def test_speakers_and_their_lines_come_back(texts, format):
    lines = [Line(f"x{text}", i, i + 1.2, 9 * i, 9 * i + 5, ["A <1>", 'B"'][i % 2]) for i, text in enumerate(texts)]
    words = [Word(one.text, one.start, one.end, 1, "aligned", one.char_start, one.char_end) for one in lines]
    read = read_transcript(Alignment(None, "en", 9, "match", {"speakers": {}}, "", words, lines).render(format))
    assert [(one.speaker, one.text) for one in read.lines] == [(one.speaker, one.text) for one in lines]
    assert read.spans == tuple((one.start, one.end) for one in lines)
