import numpy as np
import pytest
import torch
import whisper

from aligner.engine.model.checkpoint import read_checkpoint
from aligner.jobs.evaluation.references import read_timed_words
from aligner.jobs.evaluation.score import compare
from aligner.result import Alignment, Word


@pytest.fixture(scope="session")
def live():
    """openai-whisper's own tiny model."""
    checkpoint = read_checkpoint("tiny")
    model = whisper.Whisper(checkpoint.dims)
    model.load_state_dict(checkpoint.weights)
    heads = torch.zeros(model.dims.n_text_layer, model.dims.n_text_head, dtype=torch.bool)
    heads[tuple(zip(*checkpoint.heads, strict=True))] = True
    model.alignment_heads = heads.to_sparse()
    return model


@pytest.fixture(scope="session")
def lighthouse(sound):
    return sound[0]


@pytest.fixture(scope="session")
def transcribe(live, lighthouse):
    defaults = {"language": "en", "temperature": 0.0, "fp16": False, "word_timestamps": True}
    return lambda audio=lighthouse, **options: whisper.transcribe(live, audio, **defaults | options)


@pytest.fixture(scope="session")
def plain(transcribe):
    """Whisper's own result, with its own word times."""
    return transcribe()


@pytest.fixture(scope="session")
def error_ms(samples):
    """The mean error of (text, start, end) triples against true times, by default the lighthouse's."""

    def error_ms(words, spoken=None):
        result = Alignment(None, "en", 0, "match", {}, "", tuple(Word(*word, None, "", 0, 0) for word in words), ())
        errors = compare(spoken or read_timed_words(samples / "lighthouse.words.tsv"), result).errors_ms
        assert np.isfinite(errors).sum() > 1.6 * len(words)
        return np.nanmean(errors)

    return error_ms
