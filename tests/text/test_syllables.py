import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import Phone
from aligner.engine.phones.g2p import FromSpelling
from aligner.engine.phones.ipa import AsWritten
from aligner.text.alphabets import alphabet_of
from aligner.text.syllables import syllables_of


def divided(phones, language):
    parts = syllables_of(phones, alphabet_of({phone.text for phone in phones}), language)
    return " . ".join(" ".join(phone.text for phone in phones[part]) for part in parts)


@pytest.mark.parametrize(
    ("language", "wanted"),
    [
        ("en", "ɛ k . s t ɹ ə"),
        ("en", "æ t . l ə s"),
        ("en", "s ɪ ŋ . ɚ"),
        ("en", "b ʌ . ʔ n̩"),
        ("en", "ɡ oʊ . ɪ ŋ"),
        ("en", "K AH0 M . P Y UW1 . T ER0"),
        ("en", "d r ao . ih ng"),
        ("en", "@ . b aU t"),
        ("en", "spn"),
        ("es", "e s . t a . b l e"),
        ("de", "f ɛɐ̯ . ʃ t eː . ə n"),
        ("fr", "a . p l ɥ i"),
        ("ja", "k o ɴ . j a"),
        ("ru", "v"),
    ],
)
def test_a_syllable_takes_the_longest_onset_that_its_language_allows(language, wanted):
    assert divided([Phone(text, 0, 1) for text in wanted.split() if text != "."], language) == wanted


@pytest.mark.parametrize(
    ("lexicon", "word", "wanted"),
    [
        (AsWritten, "ˈtʃɪk.ən", "tʃ ɪ k . ə n"),
        (AsWritten, "mɪsˈteɪk", "m ɪ s . t e ɪ k"),
        (AsWritten, "əbˈaʊt", "ə . b a ʊ t"),
        (AsWritten, "xau˨˩ma˥", "x a u˨˩ . m a˥"),
        (FromSpelling, "翻译", "f a n . i"),
        (FromSpelling, "西南", "ɕ i . n a n"),
    ],
)
def test_what_the_pronunciation_states_comes_first(lexicon, word, wanted):
    said = lexicon().pronounce([word], "zh")[0][0]
    phones = [Phone(text, 0, 1, *marks) for text, marks in zip(said.symbols, said.marks, strict=True)]
    assert divided(phones, "zh") == wanted


@given(st.lists(st.text("aɪsŋtlj@AH1ː\u0329 ", max_size=3), max_size=9), st.sampled_from(["en", "de", "zh", "fi"]))
def test_syllables_hold_every_phone_once(symbols, language):
    parts = syllables_of([Phone(text, 0, 1) for text in symbols], alphabet_of(symbols), language)
    assert all(symbols[part] for part in parts)
    assert [symbol for part in parts for symbol in symbols[part]] == symbols
