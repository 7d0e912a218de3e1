"""Where cues and rows break: as a person wants, and else as the language does."""

import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.formats.read import read_transcript
from aligner.formats.results.converted import from_own_times

FORMATS = ["srt", "vtt", "ass", "ttml", "lrc"]
SRT = (
    "1\n00:00:10,000 --> 00:00:12,000\n<i>one two\nthree four</i>\n\n"
    "2\n00:00:13,000 --> 00:00:14,000\nfive &amp; <b>six</b>\n"
)


def wanting(result, **wishes):
    return replace(result, words=tuple(replace(word, break_before=wishes.get(word.text)) for word in result.words))


def shown(result, format="srt", **options):
    return [line.text for line in read_transcript(result.render(format, **options)).lines]


def times(result, format="srt"):
    return [(line.source["start"], line.source["end"]) for line in read_transcript(result.render(format)).lines]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("source", ["one two three four\nfive & six", SRT], ids=["text", "subtitles"])
def test_every_writer_splits_joins_and_moves_a_row(make, source, format):
    result = wanting(make(read_transcript(source)), two="cue", three="none", five="none", six="row")
    assert shown(result, format) == ["one", "two three four five &" + (" " if format == "lrc" else "\n") + "six"]


def test_a_reshaped_cue_keeps_its_styling_and_the_times_of_its_words(make):
    result = wanting(make(read_transcript(SRT.replace("&amp; ", ""))), four="cue", five="row")
    assert result.render("srt") == (
        "1\n00:00:01,000 --> 00:00:01,900\n<i>one two\nthree</i>\n\n"
        "2\n00:00:01,900 --> 00:00:03,300\n<i>four</i>\nfive <b>six</b>\n\n"
    )


def test_cues_that_keep_their_old_times_share_them_out(make):
    converted = from_own_times(read_transcript(SRT), "en")
    joined = replace(converted, words=(converted.words[0], replace(converted.words[1], break_before="row")))
    assert (shown(joined), times(joined)) == (["one two\nthree four\nfive & six"], [(10, 14)])
    forced = wanting(make(read_transcript(SRT), verdict="mismatch"), three="cue")
    assert times(forced) == [(10, 10.778), (10.889, 12), (13, 14)]


def test_an_unspoken_piece_of_a_retimed_cue_follows_the_rest(make):
    result = wanting(make(read_transcript(SRT), [(20, 20.4), (20.4, 20.8), (23, 24)], unspoken=["three", "four"]))
    assert times(wanting(result, three="cue"))[1] == pytest.approx((20.9, 22), abs=0.2)


def test_a_join_passes_over_stamps_and_unspoken_lines(aligned, make):
    assert shown(wanting(aligned("0:01\nwe sail\n0:04\ntonight"), tonight="none")) == ["we sail tonight"]
    result = make("we sail\nnever\ntonight", unspoken=["never"])
    assert shown(wanting(result, tonight="row")) == ["we sail\ntonight"]


def test_chinese_lines_are_joined_with_no_space(make):
    assert shown(wanting(make("灯塔\n亮了", language="zh"), 亮了="none")) == ["灯塔亮了"]


def test_a_retimed_ttml_is_written_anew_if_only_a_row_moves(make):
    result = make(read_transcript(make("one two three").render("ttml")))
    assert shown(wanting(result, three="row"), "ttml") == ["one two\nthree"]


def test_word_cues_stay_one_word_long(make):
    assert shown(wanting(make("one two"), two="none"), word_cues=True) == ["one", "two"]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    tokens=st.lists(st.tuples(st.sampled_from(" " * 5 + "\n"), st.sampled_from([None] * 5 + ["cue", "row", "none"]))),
    max_chars=st.integers(4, 30),
    max_lines=st.integers(1, 3),
    is_retimed=st.booleans(),
)
def test_every_wish_holds_whatever_the_limits(make, tokens, is_retimed, **options):
    result = make("w" + "".join(f"{gap}w{k}" for k, (gap, _) in enumerate(tokens)))
    result = make(read_transcript(result.render("srt", **options))) if is_retimed else result
    wishes = {f"w{k}": wish for k, (_, wish) in enumerate(tokens)}
    found = re.findall(r"([|\n ])(w\d+)", "|".join(shown(wanting(result, **wishes), **options)))
    assert [word for _, word in found] == list(wishes)
    assert all(wishes[word] in (None, {"|": "cue", "\n": "row", " ": "none"}[gap]) for gap, word in found)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "en",
            "we walked some 25_km with Anna_Maria_Lopez and paid two_hundred_and_five_dollars on May_3 to Dr._Ito",
        ),
        ("en", "prices rose by 5_per_cent when the Bank_of_England lent $40_million to J._R._Smith that same year"),
        ("en", "they all came home on March_3rd,_2015 and stayed until the_21st_century was nearly half over"),
        ("de", "wir hörten am 3._Mai mit Ludwig_van_Beethoven bei 25_°C gut 10_000_Töne und gingen danach heim"),
        ("fr", "il a vendu 3_millions_de_livres à monsieur_Dupont pour 12,50_€ avant de voir Charles_de_Gaulle"),
        ("es", "llegaron el_5_de_mayo con treinta_y_dos_cajas para la señora_García que vive en Santa_Cruz ahora"),
        ("de", "dafür zahlten sie damals z._B._Steuern von gut 3_Mio._Euro an die Stadt und gingen danach heim"),
        ("fr", "il est parti le_1er_janvier_2020 avec tous ses amis vers 14_h_30 pour ne plus jamais revenir"),
        ("es", "salieron ya el_12_de_octubre_de_1492 hacia los EE._UU. y llegaron a las_3_p._m. sin sus cajas"),
        ("es", "vinieron el Sr._Miguel_de_Cervantes y la Dra._María_del_Carmen para ver toda la casa nueva"),
        ("nl", "gisteren reed Jan_van_der_Berg wel 120_km met zijn oude fiets naar Den_Haag en weer terug"),
        ("ru", "вчера Анна_Сергеевна_Петрова проехала двадцать_пять_километров и заплатила 300_рублей за билет"),
    ],
)
def test_numerals_units_and_names_stay_in_one_cue(make, language, text):
    result = make(text.replace("_", " "), language=language)
    for width in range(29, 60, 2):
        cues = "|".join(shown(result, max_chars=width, max_lines=1))
        assert [term for term in text.split() if term.replace("_", " ") not in cues] == []


@pytest.mark.parametrize(
    ("language", "rows"),
    [
        ("de", "Wir warten schon lange\nauf einen besseren Tag"),
        ("fr", "Nous avons marché longtemps\ndans cette ville"),
        ("es", "Caminamos mucho\nhasta nuestra casa nueva"),
        ("it", "Siamo rimasti\nnella vecchia casa gialla"),
        ("pt-BR", "Ficamos ontem\npelas ruas mais antigas"),
        ("nl", "Wij liepen\nzonder onze jassen buiten"),
        ("pl", "Szliśmy razem\nprzez ciemny stary las"),
        ("ru", "Мы долго шли\nчерез тёмный старый лес"),
        ("sv", "Vi vandrade\ngenom skogen hela dagen"),
    ],
)
def test_a_row_breaks_before_a_phrase(make, language, rows):
    result = make(rows.replace("\n", " "), language=language)
    assert shown(result, max_chars=30) == [rows]
    by_line = replace(result, language="en", lines=(replace(result.lines[0], language=language),))
    assert shown(by_line, max_chars=30) == [rows]


@pytest.mark.parametrize(
    ("language", "rows"),
    [
        ("de", "Heute hat es 25 °C.\nMorgen regnet es wieder"),
        ("de", "Damals war sie erst 25.\nDie Stadt war neu"),
        ("en", "So we went for plan B.\nThe rest is known"),
    ],
)
def test_a_sentence_may_end_in_what_looks_like_an_initial_or_an_ordinal(make, language, rows):
    assert shown(make(rows.replace("\n", " "), language=language), max_chars=32) == [rows]


def test_a_cue_ends_early_so_that_no_row_parts_a_term(make):
    text = (
        "dafür zahlte sie z._B._Steuern oder auch 3_Mio._Euro an die Deutsche_Bahn, weil sie mit Prof._Dr._Ito"
        " rund 1_250_km nach Bad_Homburg fahren und dort um 14.30_Uhr bei 25_°C ankommen wollte"
    )
    result = make(text.replace("_", " "), language="de")
    for width in range(28, 44):
        cues = "|".join(shown(result, max_chars=width))
        assert [term for term in text.split() if term.replace("_", " ") not in cues] == []


def test_japanese_numerals_and_names_stay_in_one_cue(aligned):
    result = replace(aligned("昨日ジョン・スミスさんは12月3日に42キロの道を三十五分で走りました"), language="ja")
    words = tuple(replace(word, start=word.start / 4, end=word.end / 4) for word in result.words)
    for width in range(9, 16):
        cues = "|".join(shown(replace(result, words=words), max_chars=width, max_lines=1))
        assert all(term in cues for term in ("ジョン・スミス", "12月3日", "42キロ", "三十五分"))
