from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import aligner
from aligner.engine.model.windows import cut_windows, encode_windows
from aligner.engine.networks.calibration import SHIPPED, Calibration, read_card
from aligner.engine.phones.g2p import FromSpelling
from aligner.engine.phones.ipa import AsWritten
from aligner.engine.phones.missing import missing_words
from aligner.engine.phones.stage import phone_network, time_phones
from aligner.engine.request import open_request
from aligner.engine.store import TensorStore
from aligner.jobs.evaluation.references import read_timed_words

TEXT = "The old lighthouse stands at the end of the harbor."


@pytest.fixture(scope="module")
def sentence(samples):
    return soundfile.read(samples / "lighthouse.flac", frames=54_000, dtype="float32")[0]


@pytest.fixture(scope="module")
def plain(tiny, sentence):
    return tiny.align(sentence, TEXT, sample_rate=16_000, language="en")


@pytest.fixture(scope="module")
def with_phones(pipeline, sentence):
    """Runs the stage alone, on any result for the sentence."""
    model, store = pipeline.timer.model, TensorStore(torch.device("cpu"))
    windows, _ = cut_windows([open_request(sentence, sample_rate=16_000)], model, model, store)
    windows, shipped = encode_windows(windows, True), pipeline.timer.calibration.phones

    @torch.inference_mode()
    def with_phones(result, lexicon, network=shipped):
        return time_phones([result], [lexicon], windows, SimpleNamespace(phones=network))[0]

    return with_phones


def test_windows_that_share_a_batch_as_on_a_gpu_get_the_same_phones(tiny, samples, monkeypatch):
    """A batch takes the longest window first, wherever that lies in the recording."""

    def times():
        result = tiny.align(samples / "orchard.opus", samples / "orchard.txt", language="en", phones=True)
        return np.array([(word.start, word.phones[-1].start, word.end) for word in result.words])

    singly = times()
    monkeypatch.setattr("aligner.engine.model.windows.batch_size", lambda *_: 8)
    np.testing.assert_allclose(times(), singly, atol=0.005)


def symbols(word):
    return " ".join(phone.text for phone in word.phones)


def assert_tiled(result):
    timed = [word for word in result.words if word.start is not None]
    edges = [0, *(edge for word in timed for edge in (word.start, word.end)), result.duration]
    assert edges == sorted(edges)
    for word in (word for word in timed if word.phones):
        assert (word.phones[0].start, word.phones[-1].end) == (word.start, word.end)
        assert all(a.end == b.start for a, b in pairwise(word.phones))
        assert all(phone.start < phone.end for phone in word.phones)


def test_phones_tile_their_words_and_lie_on_their_sounds(tiny, sentence, samples, plain):
    result = tiny.align(sentence, TEXT, sample_rate=16_000, phones=True)
    assert_tiled(result)
    assert not any(word.phones for word in plain.words)
    assert symbols(result.words[2]) == "l aɪ t h aʊ s"
    assert (result.lines[0].start, result.lines[0].end) == (result.words[0].start, result.words[-1].end)
    wanted = [row[:2] for row in read_timed_words(samples / "lighthouse.words.tsv")[:10]]
    assert np.abs([(word.start, word.end) for word in result.words] - np.array(wanted)).mean() < 0.03

    def sharpness(phone):
        own = sentence[round(16_000 * phone.start) : round(16_000 * phone.end)]
        return np.diff(own).std() / own.std()

    phones = [phone for word in result.words for phone in word.phones]
    assert min(sharpness(x) for x in phones if x.text == "s") > 2 * max(
        sharpness(x) for x in phones if x.text[0] in "oaæ"
    )


def test_the_sound_chooses_a_variant_and_a_word_with_none_keeps_its_times(tiny, sentence, plain, tmp_path):
    entries = "OLD  S IH1 K S\nOLD(1)  OW1 L D\nSTANDS  S T AE1 N D Z\nSTANDS(1)  M UW1 V IH0 NG\nTHE  DH AH0\n"
    (tmp_path / "my.dict").write_text(entries + "LIGHTHOUSE  spn\n")
    result = tiny.align(sentence, TEXT, sample_rate=16_000, language="en", dictionary=tmp_path / "my.dict")
    assert_tiled(result)
    assert [symbols(word) for word in result.words[:4]] == ["DH AH0", "OW1 L D", "spn", "S T AE1 N D Z"]
    assert [phone.stress for phone in result.words[1].phones] == ["primary", None, None]
    assert symbols(result.words[-1]) == "HH AA1 R B ER0"
    assert [word.text for word in result.words if word.guessed] == ["at", "end", "of", "harbor."]
    assert missing_words(result) == ("lighthouse", "at", "end", "of", "harbor")
    assert replace(result.words[2], phones=()) == plain.words[2]
    result.save(tmp_path / "a.json")
    assert aligner.Alignment.load(tmp_path / "a.json").words == result.words
    assert result.made_with["pronunciations"] == "my.dict"


def test_a_transcript_in_ipa_is_used_as_it_is(tiny, sentence):
    result = tiny.align(sentence, "ði oʊld ˈlaɪthaʊs stændz æt ði ɛnd əv ðə ˈhɑɹbɚ", sample_rate=16_000, phones=True)
    assert symbols(result.words[-1]) == "h ɑ ɹ b ɚ"


def test_neighbours_in_a_batch_change_nothing(tiny, sentence):
    items = [{"phones": True}, {"audio": sentence[:22_000], "transcript": TEXT[:18]}, {"dictionary": "ipa"}]
    items = [{"audio": sentence, "transcript": TEXT, **item} for item in items]
    together = list(tiny.align_many(items, sample_rate=16_000, language="en"))
    assert together[0].words == tiny.align(**items[0], sample_rate=16_000, language="en").words
    assert [symbols(one.words[0])[:1] for one in together] == ["ð", "", "t"]


def test_a_line_is_pronounced_in_its_own_language(plain, with_phones):
    german = replace(plain, lines=(replace(plain.lines[0], language="de"),))
    assert symbols(with_phones(german, FromSpelling()).words[3]).startswith("ʃ t a")


@settings(max_examples=40)
@given(st.lists(st.integers(0, 3375), min_size=2, max_size=12, unique=True), st.data())
def test_any_word_times_end_up_in_order_and_tiled(plain, with_phones, edges, data):
    texts = st.sampled_from(["a", "stændz", "1", "ta" * 12, "ta" * 100])
    words = [
        aligner.Word(
            data.draw(texts), a / 1000, b / 1000, 0.5, data.draw(st.sampled_from(["aligned", "uncertain"])), 0, 1
        )
        for a, b in pairwise(sorted(edges))
        if data.draw(st.integers(0, 3)) < 3
    ]
    result = with_phones(replace(plain, words=tuple(words)), AsWritten())
    assert_tiled(result)
    for word, old in zip(result.words, words, strict=True):
        assert word.start < word.end
        if symbols(word) == "spn":
            assert replace(word, phones=()) == old
            assert old.text == "1" or old.end - old.start < 0.0011 * len(old.text)
        assert word.phones


@pytest.mark.parametrize(("fingerprint", "instead"), [(None, "the shipped one"), ("other", "spectrum alone")])
def test_an_older_calibration_borrows_a_network(pipeline, plain, with_phones, tmp_path, caplog, fingerprint, instead):
    old, model = Calibration.load(SHIPPED["tiny"]), pipeline.timer.model
    old.phones, old.card = None, replace(old.card, name="older")
    old.save(tmp_path / "old.safetensors")
    assert read_card(tmp_path / "old.safetensors") == old.card
    model = replace(model, fingerprint=fingerprint, base_fingerprint=None) if fingerprint else model
    network = phone_network(model, Calibration.load(tmp_path / "old.safetensors"))
    assert "older has no phone network" in caplog.text
    assert instead in caplog.text and "align calibrate" in caplog.text
    ours, usual = with_phones(plain, FromSpelling(), network), with_phones(plain, FromSpelling())
    assert np.median([abs(a.end - b.end) for a, b in zip(ours.words, usual.words, strict=True)]) < 0.01
