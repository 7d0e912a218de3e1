import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aligner.engine.phones import g2p
from aligner.engine.phones.dictionary import read_dictionary

# A regular spelling, written with the Montreal Forced Aligner's habits: a stop that opens a word is aspirated.
SOUNDS = {"p": "p", "t": "t", "m": "m", "n": "n", "s": "s", "l": "l", "f": "f", "sh": "ʃ", "b": "b", "x": "k s"}
VOWELS = {"a": "æ", "i": "ɪ", "ee": "iː", "ai": "ej", "oa": "ow"}
WORDS = {
    a + b + c: re.sub("^[pt]", r"\g<0>ʰ", f"{SOUNDS[a]} {VOWELS[b]} {SOUNDS[c]}")
    for a, b, c in product(list(SOUNDS)[:-1], VOWELS, SOUNDS)
}
MISSING = ("pain", "toash", "sheep", "fix")


def dictionary_of(folder, content):
    (folder / "my.dict").write_text(content, "utf-8")
    return read_dictionary(str(folder / "my.dict"))


def likeliest(dictionary, word, language="en"):
    (variants,) = dictionary.pronounce([word], language)
    assert all(one.guessed for one in variants)
    return " ".join(variants[0].symbols) if variants else None


@pytest.fixture(scope="module", params=["with the extra", "without it"])
def large(request, tmp_path_factory):
    entries = {word: phones for word, phones in WORDS.items() if word not in MISSING} | {"ten": "tʰ ɛ n"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(g2p, "is_installed", lambda: request.param == "with the extra")
        content = "".join(f"{word}\t{phones}\n" for word, phones in entries.items())
        yield dictionary_of(tmp_path_factory.mktemp("large"), content + "[noise]\tspn\nmm\t0.9\tspn\n")


@pytest.mark.parametrize("word", MISSING)
def test_a_guess_follows_the_dictionarys_habits(large, word):
    assert likeliest(large, f"“{word.title()},") == WORDS[word]


def test_numerals_and_compounds_are_guessed(large):
    assert likeliest(large, "10") == "tʰ ɛ n"
    assert likeliest(large, "fish-fix") == "f ɪ ʃ f ɪ k s"


@pytest.mark.parametrize("word", ["[noise]", "Mm.", "слово", "judge", "$10"])
def test_noises_and_what_the_symbols_cannot_write_get_nothing(large, word):
    assert likeliest(large, word) is None


@settings(max_examples=60, deadline=None)
@given(st.text("ptashieox'-.10é中\0\u0301", min_size=1, max_size=12), st.sampled_from(["en", "haw"]))
def test_any_guess_is_in_the_dictionarys_symbols(large, word, language):
    symbols = {"ɛ", *" ".join(WORDS.values()).split()}
    for one in large.pronounce([word], language)[0]:
        assert one.symbols and set(one.symbols) <= symbols
        assert len(one.symbols) == len(one.sounds) == len(one.marks)


@pytest.mark.parametrize(
    ("content", "word", "wanted"),
    [
        ("THE  DH AH0\n", "butter", "B AH1 T ER0"),
        ("THE  DH AH0\n", "button", "B AH1 T AH0 N"),
        ("THE  DH AH0\n", "understand", "AH2 N D ER0 S T AE1 N D"),
        ("the dh ah\n", "lighthouse", "l ay t hh aw s"),
        ("rice r\\ aI s\nsheet S i: t\n", "shite", "S aI t"),
        ("rice r\\ aI s\nsheet S i: t\n", "trees", None),
        ("lime l aj m\nnew n ʉː\n", "moon", "m ʉː n"),
        ("lime l aj m\nnew n ʉː\n", "mine", "m aj n"),
    ],
)
def test_a_small_dictionary_lends_its_symbols(tmp_path, monkeypatch, content, word, wanted):
    monkeypatch.setattr(g2p, "is_installed", lambda: True)
    assert likeliest(dictionary_of(tmp_path, content), word) == wanted


@pytest.mark.parametrize(
    ("word", "wanted"), [("Day's", "D EY1 Z"), ("cat’s,", "K AE1 T S"), ("rose's", "R OW1 Z IH0 Z")]
)
def test_an_english_ending_is_not_the_name_of_its_letter(tmp_path, word, wanted):
    dictionary = dictionary_of(tmp_path, "'s EH1 S\nday D EY1\ncat K AE1 T\nrose R OW1 Z\n")
    assert [" ".join(one.symbols) for one in dictionary.pronounce([word], "en")[0]] == [wanted]


def test_a_mandarin_guess_has_the_dictionarys_tones(tmp_path, monkeypatch):
    monkeypatch.setattr(g2p, "is_installed", lambda: True)
    pairs = ["妈 m a˥", "马 m a˨˩˦", "大 t a˥˩", "拿 n a˧˥", "米 m i˨˩˦", "地 t i˥˩", "书 ʂ u˥", "路 l u˥˩"]
    words = product([pair.split(" ", 1) for pair in pairs], repeat=3)
    content = "".join(f"{a}{b}{c}\t{x} {y} {z}\n" for (a, x), (b, y), (c, z) in words)
    said = dictionary_of(tmp_path, content).pronounce(["骂你"], "zh")[0][0]
    assert said.symbols == ("m", "a˥˩", "n", "i˨˩˦")
    assert [marks.tone for marks in said.marks] == [None, "˥˩", None, "˨˩˦"]


def test_a_small_dictionary_alone_teaches_only_its_own_words(tmp_path, monkeypatch):
    monkeypatch.setattr(g2p, "is_installed", lambda: False)
    dictionary = dictionary_of(tmp_path, "TWENTY  T W EH1 N T IY0\nONE  W AH1 N\n")
    assert [likeliest(dictionary, word) for word in ("21", "net", "22")] == ["T W EH1 N T IY0 W AH1 N", None, None]
