"""Writing the review page. What it does in a browser is tested in browser/."""

import io
import re
from base64 import b64decode
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soundfile
import torch

from aligner.audio.read import open_audio
from aligner.editor.clips import encode_clip
from aligner.errors import AudioError, OutputError
from aligner.formats.results.sound import open_part


def test_the_page_of_a_part_of_a_recording_has_that_part(make, tmp_path, caplog):
    samples = np.zeros(16_000 * 30, np.float32)
    samples[16_000 * 26 :] = 0.6 * np.cos(np.arange(64_000) * 0.3)
    soundfile.write(path := tmp_path / "long.wav", samples, 16_000)
    result = make("a part", duration=22, audio=str(path), extra={"batch": {"offset": 5}})
    clips = [b64decode(clip) for clip in re.findall(r'class="clip">(.*?)<', result.render("html"))]
    decoded = np.concatenate(list(open_audio(io.BytesIO(clips[1])).blocks()))
    assert (len(clips), caplog.text) == (2, "")
    assert np.argmax(np.abs(decoded) > 0.25) / 16_000 == pytest.approx(1.1, abs=0.005)
    assert encode_clip(partial(open_part, result, path), 0) == clips[0]


def test_another_recording_is_warned_of(doubtful, written, caplog):
    written(doubtful, "page.html", audio=np.zeros(16_000, np.float32))
    assert "is it the same recording?" in caplog.text


@pytest.mark.parametrize("name", ["page.html", "picture.png"])
def test_the_recording_may_be_samples_at_any_rate(doubtful, written, caplog, name):
    samples = np.sin(np.arange(round(doubtful.duration * 8000), dtype=np.float32))
    for audio in (samples, torch.from_numpy(samples)):
        assert written(doubtful, name, audio=audio, sample_rate=8000).stat().st_size
    assert "is it the same recording?" not in caplog.text
    written(doubtful, name, audio=samples)
    assert "is it the same recording?" in caplog.text
    with pytest.raises(AudioError):
        written(doubtful, name, audio=object())


def test_a_page_too_large_to_open_is_refused(doubtful, written):
    with pytest.raises(OutputError, match="at most 24 hours"):
        written(replace(doubtful, duration=25 * 3600), "page.html")
