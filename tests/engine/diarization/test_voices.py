"""The voice head in the pipeline, the commands and the server."""

import base64
import copy
import shutil
from dataclasses import replace

import numpy as np
import openai
import pytest
import safetensors.torch
import torch

from aligner import Aligner, Alignment
from aligner.engine.diarization.asked import open_samples
from aligner.engine.networks.calibration import SHIPPED, Calibration
from aligner.engine.networks.voice import VoiceHead, layers_for
from aligner.errors import AudioError, ModelError

from ...serve.conftest import client, serving  # noqa: F401, TID252


def speakers(result):
    return [line.speaker for line in result.lines]


def test_two_voices_are_told_apart_and_one_is_not_split_whatever_the_batch(tiny, pair, audio, script):
    two, one, plain = tiny.align_many(
        [
            (pair / "pair.wav", pair / "pair.txt"),
            (audio, script),
            {"audio": audio, "transcript": script, "diarize": False},
        ],
        diarize=True,
    )
    assert [line.text for line in two.lines] == script.read_text("utf-8").splitlines()
    assert speakers(two) == ["Speaker 1", "Speaker 2"] * 2
    assert (speakers(one), speakers(plain)) == (["Speaker 1"] * 4, [None] * 4)
    assert one.words == plain.words


def test_a_known_voice_is_named_in_a_batch_and_a_new_sample_redoes_it(command, pair, tmp_path, tiny):
    (tmp_path / "in").mkdir()
    for name in ("pair.wav", "pair.txt"):
        shutil.copy(pair / name, tmp_path / "in")
    for sample, expected in (("low", ["Speaker 1", "Bo"]), ("high", ["Bo", "Speaker 1"])):
        shutil.copy(pair / f"{sample}.wav", "bo.wav")
        assert command("batch", "in", "-o", "out", "--model", "tiny", "--voice", "Bo=bo.wav")[0] == 0
        assert speakers(Alignment.load("out/pair.json")) == expected * 2


def test_a_batch_refuses_the_turns_of_another_item(command, corpus, pair):
    assert command("batch", corpus, "-o", "out", "--turns", pair / "pair.rttm")[0] == 1
    with open("out/report.tsv") as report:
        assert report.read().count("and none of") == 2


def test_labels_spread_by_the_sound(tiny, pair, script):
    lines = script.read_text("utf-8").splitlines()
    result = tiny.align(pair / "pair.wav", "\n".join([f"ANA: {lines[0]}", *lines[1:]]), diarize=True)
    assert speakers(result) == ["ANA", "Speaker 1"] * 2


def test_a_hum_that_sets_in_makes_no_second_speaker(tiny, sound, script):
    seconds = np.arange(len(sound[0])) / sound[1]
    hum = sound[0].std() * (np.sin(2 * np.pi * 60 * seconds) + np.sin(2 * np.pi * 120 * seconds) / 2) * (seconds > 7)
    assert set(speakers(tiny.align((sound[0] + hum) / 2, script, diarize=True))) == {"Speaker 1"}


def test_names_that_differ_in_case_are_one_person(audio):
    known = open_samples({"Ana": audio, "Bo": audio, " ana": [audio, audio]})
    assert {who: len(own) for who, own in known.items()} == {"Ana": 3, "Bo": 1}


def test_a_text_is_no_sample(tmp_path):
    (tmp_path / "two.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello there.\n")
    with pytest.raises(AudioError, match=r"two\.srt: this is text, not audio$"):
        open_samples({"Ana": tmp_path / "two.srt"})


def test_a_sample_with_no_speech_is_refused(tiny, audio):
    with pytest.raises(AudioError, match=r"Ana.* holds 0\.\d s of speech"):
        tiny.align(audio, voice={"Ana": np.random.default_rng(0).normal(0, 0.01, 32_000)})


def test_a_calibration_with_no_head_says_so_and_still_takes_turns(pipeline, pair):
    calibration = copy.copy(pipeline.timer.calibration)
    calibration._modules = calibration._modules | {"voice": None}
    model = Aligner.of(replace(pipeline, timer=replace(pipeline.timer, calibration=calibration)))
    with pytest.raises(ModelError, match="no voice head"):
        model.align(pair / "pair.wav", diarize=True)
    assert speakers(model.align(pair / "pair.wav", pair / "pair.txt", turns=pair / "pair.rttm")) == ["high", "low"] * 2


def test_a_head_for_128_mels_is_stored_beside_the_rest_and_ignores_its_neighbours(tmp_path):
    calibration = Calibration.load(SHIPPED["tiny"])
    calibration.voice = VoiceHead(384, layers_for(32))
    calibration.save(tmp_path / "new")
    old, new = map(safetensors.torch.load_file, (SHIPPED["tiny"], tmp_path / "new"))
    assert all(torch.equal(old[key], new[key]) for key in old if not key.startswith("voice."))
    head = Calibration.load(tmp_path / "new").voice
    assert head.layers == (0, 4, 8, 12, 16)
    mels, states = torch.randn(2, 100, 128), [torch.randn(2, 60, 384)] * 5
    alone = head(mels[:1, :42], [state[:1] for state in states], torch.tensor([21]))
    torch.testing.assert_close(head(mels, states, torch.tensor([21, 50]))[:1, :6], alone, atol=1e-4, rtol=0)


def test_openais_client_gets_diarized_json(client, pair):  # noqa: F811
    api = openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="none", max_retries=0, http_client=client)
    heard = api.audio.transcriptions.create(
        file=pair / "pair.wav",
        model="gpt-4o-transcribe-diarize",
        response_format="diarized_json",
        known_speaker_names=["agent: 1"],
        known_speaker_references=[
            "data:audio/wav;base64," + base64.b64encode((pair / "low.wav").read_bytes()).decode()
        ],
    )
    openai.types.audio.TranscriptionDiarized.model_validate(heard.model_dump())
    assert [segment.speaker for segment in heard.segments] == ["A", "agent: 1"] * 2


def test_the_form_takes_samples_and_turns_as_uploads_and_never_as_paths(client, pair):  # noqa: F811
    files = {name: (file, (pair / file).read_bytes()) for name, file in [("audio", "pair.wav"), ("turns", "pair.rttm")]}
    files |= {"transcript": ("a.txt", (pair / "pair.txt").read_bytes())}
    answer = client.post("/v1/align", files=files | {"voice": ("Dr. Bo.wav", (pair / "low.wav").read_bytes())})
    assert [line["speaker"] for line in answer.json()["lines"]] == ["high", "Dr. Bo"] * 2
    for field, value in (("voice", f"Bo={pair / 'low.wav'}"), ("turns", str(pair / "pair.rttm"))):
        error = client.post("/v1/align", files={"audio": files["audio"]}, data={field: value}).json()["error"]
        assert error["param"] == field and "opens no paths" in error["message"]
