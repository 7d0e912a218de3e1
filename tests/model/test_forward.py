import numpy as np
import pytest
import soundfile
import torch
import whisper

from aligner.audio.mel import log_mels
from aligner.errors import ModelError
from aligner.model.batching import batched
from aligner.model.checkpoint import read_checkpoint
from aligner.model.forward import decode, encode, logits_of, remember
from aligner.model.listen import _ends, listen
from aligner.model.load import load_model
from aligner.model.shelf import Shelf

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
    memory = remember(model, encode(model, log_mels([speech], 80, CPU)))
    tokens = torch.tensor([model.vocabulary.prompt("en") + model.vocabulary.encode(" The old lighthouse")])
    ours = logits_of(model, decode(model, memory, tokens)[0])
    torch.testing.assert_close(ours, stock.decoder(tokens, features)[..., : ours.shape[-1]], atol=0.1, rtol=0)
    theirs = whisper.decode(stock, features[0], language="en", without_timestamps=True, fp16=False)
    assert listen(model, memory, ["en"])[0].text.strip() == theirs.text


def test_a_short_clip_is_encoded_and_heard_alike_in_any_batch(model, speech):
    mels = log_mels([speech[:55_000], speech], 80, CPU)
    alone, together = encode(model, mels[:1], short=True), encode(model, mels, short=True)
    assert len(alone[0]) == len(mels[0]) // 2 + 100
    torch.testing.assert_close(alone[0], together[0], atol=0.02, rtol=0)
    full = encode(model, mels)
    assert (
        listen(model, remember(model, full), ["en"] * 2)[0].text
        == listen(model, remember(model, full[:1]), ["en"])[0].text
    )


def test_a_loop_ends_after_its_first_round():
    rows = np.array([[1, 2] + [7, 8, 9] * 13, [*range(10, 51)], [3, 0] + [5] * 39])
    assert _ends(rows, end=0).tolist() == [5, -1, 1]


def test_a_batch_shrinks_until_it_fits():
    def work(batch):
        if len(batch) > 2:
            raise torch.cuda.OutOfMemoryError
        return [2 * item for item in batch]

    assert list(batched(work, range(9), 8)) == [(i, 2 * i) for i in range(9)]
    with pytest.raises(ModelError, match="too little free memory"):
        list(batched(lambda batch: work([*batch] * 3), range(9), 8))


def test_the_shelf_gives_back_what_overflowed_to_disk():
    shelf, tensors = Shelf(CPU), [torch.randn(5 << 20, 2).half().T for _ in range(5)]
    kept = [shelf.put(tensor) for tensor in tensors]
    assert kept[-1]() is not tensors[-1]
    assert all(torch.equal(fetch(), tensor) for fetch, tensor in zip(kept, tensors, strict=True))
    shelf.close()
