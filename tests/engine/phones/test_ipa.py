import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.networks.phone_features import features_of, is_phone, manners_of
from aligner.engine.phones.ipa import AsWritten, is_ipa, split_ipa


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("/ˈtʃɪ.kən/", "tʃ ɪ k ə n"),
        ("[k͡pʰaː˥˩]", "k͡pʰ aː˥˩"),
        ("hau̯s,", "h au̯ s"),
        ("t'ɛ̃ⁿda", "t' ɛ̃ⁿ d a"),
        ("ⁿdʷi", "ⁿdʷ i"),
    ],
)
def test_ipa_is_split_into_phones_with_their_marks(text, phones):
    assert split_ipa(text) == phones.split()


def test_a_word_that_is_not_ipa_has_no_pronunciation():
    found = AsWritten().pronounce(["Ʃip.", "'ʃip'", "1984", "слово"], "en")
    assert [[variant.symbols for variant in variants] for variants in found] == [[("ʃ", "i", "p")]] * 2 + [[], []]


@pytest.mark.parametrize("text", ["The old lighthouse.", "Mən məktəbə gedirəm", "Ɛyɛ me dɛ sɛ mɔkɔ", "ɓarawo ɗaya", ""])
def test_everyday_spelling_is_not_taken_for_ipa(text):
    assert not is_ipa(text)
    assert is_ipa("ði oʊld ˈlaɪthaʊs " + text)


def test_every_letter_of_the_chart_is_a_phone():
    letters = (
        "pbtdʈɖcɟkɡqɢʔmɱnɳɲŋɴʙrʀⱱɾɽɸβfvθðszʃʒʂʐçʝxɣχʁħʕhɦɬɮʋɹɻjɰlɭʎʟʘǀǃǂǁɓɗʄɠʛʍwɥʜʢʡɕʑɺɧiyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"
    )
    assert [letter for letter in letters if not is_phone(letter)] == []


@pytest.mark.parametrize(("one", "other"), [("CH", "t͡ʃ"), ("AY1", "aɪ"), ("AH0", "ə"), ("ʧ", "tʃ"), ("g", "ɡ")])
def test_two_ways_to_write_a_sound_have_the_same_features(one, other):
    assert np.array_equal(features_of(one), features_of(other))


def test_an_affricate_starts_as_a_stop_and_ends_as_a_sibilant():
    assert manners_of("dʑ") == ("stop", "sibilant")


@given(st.text())
def test_any_text_splits_into_parts_of_itself_that_have_features(text):
    for phone in split_ipa(text):
        assert phone in text
        assert np.isfinite(features_of(phone)).all()
