import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.networks.phone_features import is_phone
from aligner.engine.phones import g2p
from aligner.errors import ModelError


def said(text, language):
    found = g2p.FromSpelling().pronounce(text.split(), language)
    return [[" ".join(variant.symbols) for variant in variants] for variants in found]


@pytest.mark.parametrize(
    ("language", "word", "phones"),
    [
        ("en", "Cars,", "k ɑː ɹ z"),
        ("en", "a", "ə"),
        ("en", "US", "j uː ɛ s"),
        ("en", "US", "ʌ s"),
        ("en", "1905", "n aɪ n t iː n oʊ f aɪ v"),
        ("en", "$1", "w ʌ n d ɑː l ɚ"),
        ("en", "[ʃɪp]", "ʃ ɪ p"),
        ("de", "haben", "h aː b m̩"),
        ("de", "4", "f iːɐ̯"),
        ("fr", "8", "ɥ i t"),
        ("es", "5", "s i n k o"),
        ("ru", "5", "pʲ a tʲ"),
        ("ru", "в", "v"),
        ("zh", "中国", "ʈʂ ʊ ŋ k w o"),
        ("zh", "１２", "ʂ ɨ ɚ"),
        ("zh", "2", "l j a ŋ"),
        ("ja", "学校", "ɡ a kː oː"),
        ("ja", "10", "dʑ ɯː"),
    ],
)
def test_words_and_numerals(language, word, phones):
    assert phones in said(word, language)[0]


@pytest.mark.parametrize(
    ("language", "word", "stressed"),
    [
        ("en", "understand", [("ʌ", "secondary"), ("æ", "primary")]),
        ("en", "button", [("ʌ", "primary")]),
        ("en", "hurry", [("ɝ", "primary")]),
        ("en", "the", []),
        ("de", "verstehen", [("eː", "primary")]),
        ("ru", "молоко", [("o", "primary")]),
        ("fr", "bonjour", []),
    ],
)
def test_every_variant_has_the_words_stress_beside_its_symbols(language, word, stressed):
    (variants,) = g2p.FromSpelling().pronounce([word], language)
    assert variants
    for one in variants:
        assert [(x, marks.stress) for x, marks in zip(one.symbols, one.marks, strict=True) if marks.stress] == stressed


def test_a_weak_form_has_no_stress():
    (variants,) = g2p.FromSpelling().pronounce(["can"], "en")
    assert {one.symbols[1]: one.marks[1].stress for one in variants} == {"æ": "primary", "ə": None}


@pytest.mark.parametrize(("word", "tones"), [("中国", "ʊ1 o2"), ("你们", "i3 ə5"), ("银行", "i2 a2"), ("12", "ɨ2 ɚ4")])
def test_mandarin_has_a_tone_on_each_vowel(word, tones):
    one = g2p.FromSpelling().pronounce([word], "zh")[0][0]
    assert [x + marks.tone for x, marks in zip(one.symbols, one.marks, strict=True) if marks.tone] == tones.split()


def test_liaison_is_offered_only_before_a_vowel():
    assert [said(text, "fr")[0] for text in ("les amis", "les chats")] == [["l e", "l e z"], ["l e"]]


def test_japanese_is_read_in_context_and_shared_out_among_our_words():
    assert said("私 は 行 き ます", "ja") == [["w a t a ɕ i"], ["w a"], ["i"], ["kʲ i"], ["m a s ɯ"]]


@pytest.mark.parametrize(
    ("language", "word"), [("en", "你好"), ("de", "привет"), ("zh", "привет"), ("en", "ɔkɔ"), ("yo", "bawo")]
)
def test_a_script_or_language_that_it_cannot_read_gets_nothing(language, word):
    assert said(word, language) == [[]]


@given(
    st.lists(st.text("aZéß'-.$%0719 я中行っーキャン々ʃ\0\u0301🙂", min_size=1, max_size=8), max_size=3),
    st.sampled_from(["en", "de", "fr", "ru", "zh", "ja"]),
)
def test_any_words_get_phones_or_nothing(words, language):
    found = g2p.FromSpelling().pronounce(words, language)
    assert len(found) == len(words)
    assert all(len(one.marks) == len(one.sounds) for variants in found for one in variants)
    assert all(one.sounds and all(map(is_phone, one.sounds)) for variants in found for one in variants)


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setattr(g2p, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r'dictionary=`, or pip install "wavefront-aligner\[phones\]"'):
        g2p.FromSpelling()
