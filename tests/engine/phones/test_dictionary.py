import pytest

from aligner.engine.phones.dictionary import read_dictionary
from aligner.errors import TranscriptError


@pytest.fixture
def look_up(tmp_path):
    def look_up(content, word, encoding="utf-8"):
        (tmp_path / "my.dict").write_text(content, encoding)
        (variants,) = read_dictionary(str(tmp_path / "my.dict")).pronounce([word], "en")
        return [" ".join(variant.symbols) for variant in variants]

    return look_up


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (";;; CMUdict\nREAD  R EH1 D\nREAD(1)  R IY1 D\n", ["R EH1 D", "R IY1 D"]),
        ("read R EH1 D # past\nread(2) R IY1 D\n", ["R EH1 D", "R IY1 D"]),
        ("read r eh d\nread r iy d\n", ["r eh d", "r iy d"]),
        ("<unk>\tspn\nread\tɹ ɛ d\r\n\r\nread\tɹ iː d\r\n", ["ɹ ɛ d", "ɹ iː d"]),
        ("read\t0.2\t0.1\t1.0\t1.1\tɹ ɛ d\nread\t0.99\t0.1\t1.0\t1.1\tɹ iː d\n", ["ɹ iː d", "ɹ ɛ d"]),
        ("Word,Phones\nread,ɹ ɛ d\nread,ɹ iː d\n", ["ɹ ɛ d", "ɹ iː d"]),
        ("My Words\n\nread;ˈ ɹ ɛ d\nread;ɹ iː d\nsee;s iː\n", ["ɹ ɛ d", "ɹ iː d"]),
        ("read\t/ˈɹɛd/, /ˈɹiːd/\n", ["ɹ ɛ d", "ɹ iː d"]),
        ("read\tɹɛd\nread\tɹiːd\n", ["ɹ ɛ d", "ɹ iː d"]),
    ],
    ids=["cmu", "cmusphinx", "lower-case", "mfa", "probabilities", "csv", "title", "slashes", "unspaced"],
)
def test_formats_give_their_symbols_back_likeliest_first(look_up, content, wanted):
    assert look_up(content, "“Read,") == wanted


def test_a_short_file_in_ipa_is_not_taken_for_arpabet(look_up):
    assert look_up("the\tð ə\nold\tow l d\nrolled\tɹ ow l d\n", "rolled") == ["ɹ ow l d"]


def test_a_file_saved_as_utf16(look_up):
    assert look_up("Café\tk a f e\n", "CAFE\u0301", "utf-16") == ["k a f e"]


@pytest.mark.parametrize(
    ("word", "wanted"),
    [
        ("well-known", "w ɛ l n oʊ n"),
        ("L’eau", "l o"),
        ("well's", "w ɛ l z"),
        ("U.S.,", "j u ɛ s"),
        ("'well'", "w ɛ l"),
    ],
)
def test_compounds_clitics_and_abbreviations(look_up, word, wanted):
    assert look_up("well w ɛ l\nknown n oʊ n\nl' l\neau o\n's z\nu.s. j u ɛ s\n", word) == [wanted]


@pytest.mark.parametrize(
    ("content", "symbols", "sounds", "stress"),
    [
        ('about\t@ " b aU t\nship\tS I p\n', "@ b aU t", "ə b aʊ t", [None, None, "primary", None]),
        ('about\t"@ b ""aU t"\nship\tS I p\n', '@ b "aU t', "ə b ˈaʊ t", [None, None, "primary", None]),
        ("about 0.5 9 r\\ t_h 2:\nship S I p\n", "9 r\\ t_h 2:", "œ ɹ tʰ øː", [None] * 4),
        ("about 9 f\nship S I p\n", "9 f", "œ f", [None] * 2),
        ("ABOUT AH0 B AW1 T\n", "AH0 B AW1 T", "ə b aʊ t", [None, None, "primary", None]),
        ("about ah2 b aw1 t\n", "ah2 b aw1 t", "ʌ b aʊ t", ["secondary", None, "primary", None]),
        ("about\t/əˈbaʊ̯t/\n", "ə b aʊ̯ t", "ə b aʊ̯ t", [None, None, "primary", None]),
        ("about\tə0 b aʊ1 t\n", "ə0 b aʊ1 t", "ə0 b aʊ1 t", [None, None, "primary", None]),
    ],
)
def test_each_alphabet_gives_sounds_and_stress(tmp_path, content, symbols, sounds, stress):
    (path := tmp_path / "my.dict").write_text(content, "utf-8")
    ((found,),) = read_dictionary(str(path)).pronounce(["about"], "en")
    assert (" ".join(found.symbols), " ".join(found.sounds)) == (symbols, sounds)
    assert [marks.stress for marks in found.marks] == stress
    assert not found.guessed and not any(marks.tone for marks in found.marks)


@pytest.mark.parametrize(
    ("entry", "tone"), [("m a˥˩ n", "˥˩"), ("m a n ˥˩", "˥˩"), ("m a4 n", "4"), ("m a n ⁵¹", "⁵¹")]
)
def test_a_tone_goes_to_its_vowel(tmp_path, entry, tone):
    (path := tmp_path / "my.dict").write_text(f"慢\t{entry}\n", "utf-8")
    ((found,),) = read_dictionary(str(path)).pronounce(["慢"], "zh")
    assert [marks.tone for marks in found.marks] == [None, tone, None]


def test_one_bad_line_is_named_and_left_out(look_up, caplog):
    assert look_up("a ə\nship S I p\nshe ʃ iː\nbe b i\n", "be") == ["b i"]
    assert "line 2 has 'I'" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no entries"), ("one\ntwo\n", "no entries"), ("a A_B\nit IX_B T_E\non QQ N_E", "'IX_B'")],
)
def test_what_is_no_dictionary_is_refused(look_up, content, cause):
    with pytest.raises(TranscriptError, match=rf"my\.dict: .*{cause}"):
        look_up(content, "a")


def test_a_changed_file_is_read_again(look_up):
    assert [look_up("a ə\n", "a"), look_up("a eɪ\n", "a")] == [["ə"], ["eɪ"]]


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_a_header_names_a_spreadsheets_columns(tmp_path, mark):
    rows = ["My words", "", "IPA,Word,Remarks", "ð ə,the,checked", ",old,", '"oʊ l d",old']
    (path := tmp_path / "words.csv").write_text("\n".join(rows).replace(",", mark), "utf-8")
    found = read_dictionary(str(path)).pronounce(["the", "old", "word"], "en")
    assert [[" ".join(one.symbols) for one in variants] for variants in found] == [["ð ə"], ["oʊ l d"], []]


def test_prose_is_refused(samples):
    with pytest.raises(TranscriptError, match=r"lighthouse\.txt: line 1 has 'lighthouse', which is not IPA"):
        read_dictionary(str(samples / "lighthouse.txt"))
