import numpy as np
import pytest

from aligner.engine.transcription import transcriber
from aligner.engine.transcription.decoded import Decoded

SAID = "The old lighthouse stands at the end of the harbor."


@pytest.fixture
def clip(sound):
    return sound[0][:52_800]


@pytest.fixture
def first_hears(monkeypatch):
    """Has Whisper's first try give this text. Later tries are its own."""

    def patch(text, log_prob=-0.1, **signs):
        real = transcriber.transcribe

        def once(*_):
            monkeypatch.setattr(transcriber, "transcribe", real)
            return [Decoded(text, np.full(len(text), log_prob), 0.0, **signs)]

        monkeypatch.setattr(transcriber, "transcribe", once)

    return patch


def test_each_item_of_a_batch_has_its_own_hints(tiny, clip):
    unsaid = ["Stan", "Olde", "Harper", "Ende", "Lightfoot", "Thea", "Arbor", "END"]
    hints = [{"vocabulary": unsaid}, {"vocabulary": ["harbour", "LightHouse"], "beam_size": 2}]
    plain, helped = tiny.align_many([{"audio": clip} | one for one in hints])
    assert plain.text.strip() == SAID
    assert helped.text.strip() == "The old LightHouse stands at the end of the harbour."


@pytest.mark.parametrize(("text", "signs"), [(" ...", {}), (" The old the old", {"looped": True})])
def test_a_window_that_loops_or_gives_nothing_is_tried_again(tiny, clip, first_hears, text, signs):
    first_hears(text, **signs)
    words = [word.text.lower().strip(".,") for word in tiny.align(clip).words]
    assert words[:2] == ["the", "old"] and words[-3:] == ["of", "the", "harbor"] and words.count("old") == 1


def test_a_prompt_that_is_only_echoed_is_not_the_text(tiny, clip, first_hears):
    first_hears(prompt := " Quarterly figures, by Jim Pym, for Kubrick Mfg Corp.")
    text = tiny.align(clip, prompt=prompt).text
    assert "harbor" in text and "Quarterly" not in text


def test_a_word_whose_letters_are_not_heard_is_uncertain(tiny, clip, first_hears):
    first_hears(" " + SAID.replace("lighthouse", "lifeboat"), log_prob=-0.05)
    assert [word.text for word in tiny.align(clip).words if word.status != "aligned"] == ["lifeboat"]


def test_a_sentence_that_is_guessed_where_nobody_speaks_is_left_out(tiny, clip, monkeypatch):
    invented = " So first of all we add it."
    log_probs = np.repeat([-0.05, -1.3], [len(SAID), len(invented)])
    monkeypatch.setattr(transcriber, "transcribe", lambda *_: [Decoded(SAID + invented, log_probs, 0.0)])
    monkeypatch.setattr(transcriber, "is_squeezed", lambda heard, _: np.zeros(len(heard), bool))
    assert tiny.align(np.pad(clip, (0, 32_000))).text.strip() == SAID
