import textwrap
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.errors import TranscriptError
from aligner.formats.read import read_transcript
from aligner.formats.unwrap import unwrapped
from aligner.result import Alignment, Word
from aligner.text.lines import with_lines
from aligner.text.transcript import Transcript
from aligner.text.words import split_words
from aligner.text.wrapping import looks_wrapped

PARAGRAPHS = [
    "The keeper climbed the stairs at dusk, as he had done for thirty years. Mr. Hale from the mainland followed him"
    " with a lantern. Neither of them spoke until they had reached the top.",
    "It was cold there.",
    "Far below them a boat was making for the harbour, and the wind had begun to rise. They watched it for an hour.",
]


def result_of(text, kind="sentences"):
    transcript = with_lines(Transcript.plain(text), kind)
    words = [Word(text[a:b], 0, 1, 1, "aligned", a, b) for a, b, _ in split_words(text, transcript.seams)[0]]
    return Alignment(None, "en", 1, "match", {"lines": kind}, text, tuple(words), transcript.lines)


def shown(text, kind="sentences"):
    return [line.text for line in unwrapped(result_of(text, kind)).lines]


@pytest.mark.parametrize(
    "sentences",
    [
        "Mr. Smith and Dr. J. R. Jones went to St. Paul.|So did I.|Go.|No.|See Fig. 3 and No. 5.|It was Jan. 4.",
        '"Go!" he said.|"Who?" Tom asked.|"Me."|Tom asked again.|Wait... what?|It cost $3.50.',
        "She left the U.S.|The U.S. Navy did not, e.g. Capt. Roe.|Yes.[1]|(It rained. It poured.)|MR. ROE LEFT.",
        "Am 3. Mai kam z. B. Hr. Müller.|»Geh!«|Er ging.|„Ja?“, fragte sie.|Es war 1914.|Dann Nr. 5 bzw. Anna.",
        "M. Dupont dit : « Bonjour ! »|Puis Mme. Roy partit.|« Oui. »",
        "El Sr. García vino.|¿Qué?|¡Sí!|—Hola —dijo.",
        "А. С. Пушкин жил в г. Москве.|— Да! — сказал он.|— Нет.",
        "Πού είσαι;|Είμαι εδώ.",
        "वह घर गया।|क्या तुम आओगे?",
        "1. Beat the eggs 😀 well.|Add salt.",
    ],
)
def test_sentences_mind_abbreviations_and_quotes(sentences):
    assert shown(sentences.replace("|", " ")) == sentences.split("|")


@pytest.mark.parametrize("sentences", ["他说：“你好。”|然后走了。|“好！”", "「行こう。」と彼は言った。|雨だった。"])
def test_sentences_with_no_spaces(sentences):
    assert shown(sentences.replace("|", "")) == sentences.split("|")


@pytest.mark.parametrize("width", [45, 60, 72])
@pytest.mark.parametrize(("between", "indent"), [("\n\n", ""), ("\n", "    "), ("\n", "")])
def test_wrapping_changes_no_paragraph_or_sentence(width, between, indent):
    blocks = ["CHAPTER ONE", *PARAGRAPHS]
    text = between.join(textwrap.fill(block, width, initial_indent=indent) for block in blocks)
    assert looks_wrapped(text)
    assert shown(text) == shown("\n".join(blocks))
    assert len(shown(text)) == 7
    if indent or between == "\n\n":  # otherwise a paragraph that fills its last line leaves no trace
        assert shown(text, "paragraphs") == blocks


def test_a_blank_line_after_every_line_ends_no_sentence():
    assert shown(textwrap.fill(PARAGRAPHS[0], 50).replace("\n", "\n\n")) == shown(PARAGRAPHS[0])


def test_verse_and_plain_lines_do_not_look_wrapped(samples):
    verse = "the night is long and the road is wide\nand nobody walks along by my side\n" * 4
    assert not any(map(looks_wrapped, (verse, "\n".join(PARAGRAPHS), (samples / "orchard.txt").read_text(), "Hi.")))
    assert shown(verse) == verse.splitlines()


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("A moun-\ntain.", "mountain."),
        ("A moun\u00ad \n  tain.", "mountain."),
        ("An Anglo-\nSaxon.", "Anglo-Saxon."),
        ("My mother-\nin-law.", "mother-in-law."),
        ("A well-\nknown man, well-known to all.", "well-known"),
        ("Went in-\nto it, into it, in to tea.", "into"),
        ("Der Ein-\nund Ausgang.", "Ein-"),
        ("Both pre-\nand post-war.", "pre-"),
        ("我们明\n天去。", "明天"),
    ],
)
def test_a_word_that_a_line_end_breaks_is_one_word(text, word):
    assert unwrapped(result_of(text)).words[1].text == word


def test_a_mended_word_is_read_whole_and_points_into_the_text_as_typed():
    text = "A moun-\ntain [of ice] rose."
    words, notes, _ = split_words(text, with_lines(Transcript.plain(text), "sentences").seams)
    assert (text[slice(*words[1][:2])], words[1][2].body) == ("moun-\ntain", "mountain")
    assert text[slice(*notes[2])] == "[of ice]"


def test_cues_become_sentences_but_speakers_stay_apart():
    cues = ["<v Ada>It rained all", "<v Ada>day. We stayed", "<v Bo>in. Yes."]
    text = "WEBVTT\n" + "".join(f"\n00:0{i}.000 --> 00:0{i}.900\n{cue}\n" for i, cue in enumerate(cues))
    found = with_lines(read_transcript(text), "sentences")
    assert [(line.speaker, *line.text.split()) for line in found.lines] == [
        ("Ada", "It", "rained", "all", "day."),
        ("Ada", "We", "stayed"),
        ("Bo", "in."),
        ("Bo", "Yes."),
    ]
    assert found.source is None


def test_a_label_opens_a_paragraph():
    assert shown("ADA: well I think,\nBO: no. Never.", "paragraphs") == ["ADA: well I think,", "BO: no. Never."]


def test_tiers_and_unknown_kinds_are_refused():
    with pytest.raises(TranscriptError, match="intervals; leave out `lines=`"):
        with_lines(replace(Transcript.plain("Hi."), source={"format": "textgrid"}), "sentences")
    with pytest.raises(TranscriptError, match="one of typed, sentences, paragraphs, not 'words'"):
        with_lines(Transcript.plain("Hi."), "words")


PIECES = [
    "Ab",
    "cd",
    "I",
    "明",
    "天",
    "。",
    ". ",
    "?",
    " ",
    "\n",
    "\n\n",
    "-\n",
    "“",
    "”",
    "»",
    "(",
    ")",
    "[1]",
    "—",
    "😀",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=30), st.sampled_from(["sentences", "paragraphs"]))
def test_lines_hold_all_of_the_text_and_every_word_whole(pieces, kind):
    text = "".join(pieces)
    for result in (result_of(text, kind), unwrapped(result_of(text, kind))):
        lines = result.lines
        assert "".join("".join(line.text for line in lines).split()) == "".join(result.text.split())
        assert all(a.char_end <= b.char_start for a, b in pairwise(lines))
        assert all(one.text == result.text[one.char_start : one.char_end] for one in (*lines, *result.words))
        assert all(line.text == line.text.strip() != "" for line in lines)
        for word in result.words:
            assert any(line.char_start <= word.char_start and word.char_end <= line.char_end for line in lines)
