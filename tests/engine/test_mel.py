import numpy as np
import pytest
import soundfile
import torch
import whisper

from aligner.engine.mel import log_mels

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", ["lighthouse.flac", "orchard.opus", "forms.opus"])
@pytest.mark.parametrize("peak_db", [0, -20])
def test_ordinary_audio_gets_whispers_own_mel(samples, name, peak_db):
    speech = soundfile.read(samples / name, 400_000, dtype="float32")[0]
    speech *= 10 ** (peak_db / 20) / np.abs(speech).max()
    (ours,) = log_mels([speech], 80, CPU)
    theirs = whisper.log_mel_spectrogram(whisper.pad_or_trim(speech)).T[: len(ours)]
    torch.testing.assert_close(ours.float(), theirs, atol=2e-3, rtol=0)


def test_a_thump_takes_no_detail_from_the_quiet_speech_after_it(samples):
    speech = soundfile.read(samples / "lighthouse.flac", dtype="float32")[0]
    speech *= 1e-3 / np.abs(speech).max()
    thumped = speech.copy()
    thumped[:3200] = np.sin(2 * np.pi * 70 * np.arange(3200) / 16_000)
    plain, after = (mel[40:].float() for mel in log_mels([speech, thumped], 80, CPU))
    detailed = plain > plain.min()
    assert (after[detailed] > after.min()).all()
    assert (after - plain)[detailed].std() < 0.01
