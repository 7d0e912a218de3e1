import numpy as np
import pytest
import soundfile
import torch
import whisper

from aligner.engine.mel import log_mels
from aligner.engine.model.checkpoint import read_checkpoint
from aligner.engine.model.forward import BareMemory, decode, encode, logits_of, project_memory
from aligner.engine.model.load import join_projections, load_model
from aligner.engine.model.padding import Padding
from aligner.engine.ragged import Ragged
from aligner.engine.transcription.decoded import n_repeated
from aligner.engine.transcription.draft import Draft
from aligner.engine.transcription.greedy import transcribe
from aligner.engine.transcription.stepper import Stepper
from aligner.text.words import plain_words

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def model():
    return load_model("tiny", CPU, "float32")


@pytest.fixture(scope="module")
def speech(samples):
    return soundfile.read(samples / "lighthouse.flac", dtype="float32")[0]


def test_our_passes_give_whispers_own_logits_and_text(model, speech):
    checkpoint = read_checkpoint("tiny")
    stock = whisper.Whisper(checkpoint.dims).requires_grad_(False)
    stock.load_state_dict(checkpoint.weights)
    features = stock.encoder(whisper.log_mel_spectrogram(whisper.pad_or_trim(speech))[None])
    memory = project_memory(model, encode(model, log_mels([speech], 80, CPU)))
    tokens = torch.tensor([model.vocabulary.prompt("en") + model.vocabulary.encode(" The old lighthouse")])
    ours = logits_of(model, decode(model, memory, tokens)[0])
    torch.testing.assert_close(ours, stock.decoder(tokens, features)[..., : ours.shape[-1]], atol=0.1, rtol=0)
    theirs = whisper.decode(stock, features[0], language="en", without_timestamps=True, fp16=False)
    assert transcribe(model, memory, ["en"])[0].text.strip() == theirs.text


def test_joined_projections_give_the_same_states_and_hold_no_weight_twice(model, speech):
    join_projections(joined := load_model("tiny", CPU, "float32"))
    mels, tokens = log_mels([speech[:55_000]], 80, CPU), torch.tensor([model.vocabulary.prompt("en")])
    ours, plain = (
        decode(one, project_memory(one, encode(one, mels, Padding.CUT)), tokens)[0] for one in (joined, model)
    )
    torch.testing.assert_close(ours, plain, atol=0.005, rtol=0)
    attention = joined.decoder.blocks[0].attn
    assert attention.value.weight.untyped_storage().data_ptr() == attention.joined[0].data_ptr()


def test_a_lone_token_has_the_state_that_it_has_before_others(model, speech):
    memory = project_memory(model, encode(model, log_mels([speech[:55_000]], 80, CPU), Padding.CUT))
    tokens = torch.tensor([model.vocabulary.prompt("en")])
    alone, first = decode(model, memory, tokens[:, :1])[0], decode(model, memory, tokens)[0][:, :1]
    torch.testing.assert_close(alone, first, atol=0.01, rtol=0)


@pytest.mark.parametrize("padding", [Padding.CUT, Padding.SAMPLED])
def test_a_short_clip_is_encoded_and_transcribed_alike_in_any_batch(model, speech, padding):
    mels = log_mels([speech[:55_000], speech], 80, CPU)
    mel, _ = mels
    (alone,), (together, _) = encode(model, Ragged.of(mel), padding), encode(model, mels, padding)
    assert len(alone) == padding.length(len(mel) // 2) < 500
    torch.testing.assert_close(alone, together, atol=0.02, rtol=0)
    assert (
        transcribe(model, project_memory(model, encode(model, mels)), ["en"] * 2)[0].text
        == transcribe(model, project_memory(model, encode(model, Ragged.of(mel))), ["en"])[0].text
    )


@pytest.mark.parametrize(("repeats", "most"), [(1, 0.15), (2, 0.03)])
def test_a_sample_of_the_padding_stands_for_all_of_it(model, speech, repeats, most):
    mels = log_mels([np.tile(speech, repeats)], 80, CPU)
    short, whole = (
        encode(model, mels, x).values[0, : mels.lengths[0] // 2].float() for x in (Padding.SAMPLED, Padding.WHOLE)
    )
    assert ((short - whole).norm(dim=1) / whole.norm(dim=1)).median() < most


@pytest.mark.parametrize("padding", Padding)
def test_one_token_sees_the_same_in_bare_encodings(model, speech, padding):
    encoded = encode(model, log_mels([speech[:30_000], speech[:55_000]], 80, CPU), padding)
    memory, start = project_memory(model, encoded, padding), torch.full((2, 1), model.vocabulary.tokenizer.sot)
    found = decode(model, BareMemory(encoded.values.float(), memory.mask), start)[0]
    torch.testing.assert_close(found, decode(model, memory, start)[0], atol=2e-3, rtol=0)


def test_a_loop_ends_after_its_first_round():
    assert n_repeated(np.array([1, 2] + [7, 8, 9] * 13)) == 36
    assert n_repeated(np.arange(41)) == 0


def test_a_draft_saves_steps_and_changes_nothing(model, speech, samples, monkeypatch):
    memory = project_memory(model, encode(model, log_mels([speech, speech[:55_000], speech[55_000:]], 80, CPU)))
    steps, step = [], Stepper.step
    monkeypatch.setattr(Stepper, "step", lambda *args: steps.append(1) or step(*args))

    def with_draft(text):
        steps.clear()
        draft = Draft.of(model.vocabulary, [word for *_, word in plain_words(text)]) if text else None
        return transcribe(model, memory, ["en"] * 3, draft), len(steps)

    right = (samples / "lighthouse.txt").read_text()
    (plain, n_plain), (drafted, n_drafted), (misled, _) = map(with_draft, (None, right, " ".join(right.split()[::-2])))
    assert n_drafted < n_plain / 2
    for one, other in zip(plain * 2, drafted + misled, strict=True):
        assert one.text == other.text
        np.testing.assert_allclose(one.log_probs, other.log_probs, atol=1e-3)
