"""The same cases on every kind of machine, whichever this one is. Those of a GPU need one.

ALIGN_TEST_MODEL names another model than `tiny`.
"""

import os
from dataclasses import dataclass

import numpy as np
import pytest
import soundfile
import torch

import aligner
from aligner.engine.model import attention, forward, private_ops
from aligner.engine.model.padding import Padding
from aligner.kernels import _dispatch

RATE = 16_000
MODEL = os.environ.get("ALIGN_TEST_MODEL", "tiny")


def without_private_ops(patch):
    patch.setattr(private_ops._WithFallback, "__call__", lambda self, *args: self._public(*args))


def with_a_gpus_choices(patch):
    patch.setattr(Padding, "ample_on", lambda device: Padding.WHOLE)
    patch.setattr(forward, "_fuses_gelu", lambda x: True)


def with_our_attention(patch):
    patch.setattr(attention, "_KEYS_FOR_OUR_KERNEL", 0)


def as_a_t4(patch):
    patch.setattr(_dispatch, "_capability", lambda device: (7, 5))
    patch.setattr(attention, "_route", lambda *case: private_ops.efficient_attention)


def without_triton(patch):
    patch.setattr(_dispatch, "uses_triton", lambda tensor: False)


@dataclass
class Machine:
    precision: str  # that it is to run in
    units: tuple = ()
    asked: str = "auto"
    device: str = "cpu"
    patch: object = None


MACHINES = {
    "no units": Machine("float32"),
    "avx2": Machine("int16", ("avx2",)),
    "vnni": Machine("int8", ("avx2", "avx512_vnni")),
    "bfloat16 units": Machine("bfloat16", ("avx2", "avx512_vnni", "avx512_bf16")),
    "avx2 in int8": Machine("int8", ("avx2",), "int8"),
    "a GPU's choices, fp8, no private ops": Machine(
        "fp8", ("avx2",), "fp8", patch=lambda patch: (with_a_gpus_choices(patch), without_private_ops(patch))
    ),
    "gpu": Machine("float16", device="cuda"),
    **{f"gpu in {name}": Machine(name, asked=name, device="cuda") for name in ("bfloat16", "fp8", "float32")},
    "gpu as with a full batch": Machine("float16", device="cuda", patch=with_our_attention),
    "gpu as with a full batch, in bfloat16": Machine("bfloat16", (), "bfloat16", "cuda", with_our_attention),
    "gpu as a T4": Machine("float16", device="cuda", patch=as_a_t4),
    "gpu without Triton": Machine("float16", device="cuda", patch=without_triton),
    "gpu without private ops": Machine("float16", device="cuda", patch=without_private_ops),
}


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=[pytest.mark.gpu] if "gpu" in name else []) for name in MACHINES]
)
def model(request):
    machine = MACHINES[request.param]
    if machine.device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(machine.units, True), raising=False)
        if machine.patch:
            machine.patch(patch)
        loaded = aligner.Aligner(MODEL, device=machine.device, precision=machine.asked)
        loaded.machine = machine
        yield loaded


@dataclass
class Speech:
    sound: np.ndarray
    text: str
    times: np.ndarray

    def errors_ms(self, words):
        assert [word.text for word in words] == self.text.split()
        return 1000 * abs(np.array([(word.start, word.end) for word in words], float) - self.times)


@pytest.fixture(scope="module")
def speech(samples):
    """Some lines of a sample, cut in the pauses around them."""

    def speech(name, first, after):
        sound = soundfile.read(samples / name, dtype="float32")[0]
        lines = (samples / name).with_suffix(".txt").read_text().splitlines()
        a, b = (len(" ".join(lines[:n]).split()) for n in (first, after))
        times = np.loadtxt((samples / name).with_suffix(".words.tsv"), usecols=(0, 1), encoding="utf-8")[a:b]
        start_s, end_s = times[0, 0] - 0.2, times[-1, 1] + 0.2
        return Speech(
            sound[round(RATE * start_s) : round(RATE * end_s)], "\n".join(lines[first:after]), times - start_s
        )

    return speech


def test_a_clip(model, speech):
    clip = speech("lighthouse.flac", 0, 1)
    result = model.align(clip.sound, clip.text)
    assert (result.verdict, result.language, result.made_with["precision"]) == ("match", "en", model.machine.precision)
    assert clip.errors_ms(result.words).mean() < 50


def test_a_long_recording(model, speech):
    long = speech("orchard.opus", 0, 9)
    assert len(long.sound) > 40 * RATE
    result = model.align(long.sound, long.text)
    assert result.verdict == "match"
    assert long.errors_ms(result.words).mean() < 50


def test_an_imperfect_text(model, speech):
    said, extra = speech("lighthouse.flac", 0, 4), "Quarterly revenue exceeded every forecast of the committee."
    first, second, _, last = said.text.splitlines()
    result = model.align(said.sound, "\n".join([first, extra, second, last]))
    assert [word.text for word in result.words if word.status == "unspoken"] == extra.split()
    assert (result.verdict, len(result.untranscribed)) == ("partial", 1)


def test_a_misread_word(model, speech):
    clip = speech("lighthouse.flac", 0, 1)
    result = model.align(clip.sound, clip.text.replace("stands", "stamps"))
    assert [(word.text, word.heard) for word in result.words if word.status != "aligned"] == [("stamps", "stands")]


def test_an_echo(model, speech):
    if model.machine.device == "cpu":
        pytest.skip("the features are the same in every precision, and have a test of their own")
    clip = speech("lighthouse.flac", 0, 2)
    result = model.align(clip.sound + 0.7 * np.pad(clip.sound, (5000, 0))[:-5000], clip.text)
    assert clip.errors_ms(result.words).mean() < 50


def test_a_wrong_text(model, speech):
    assert model.align(speech("lighthouse.flac", 0, 2).sound, speech("orchard.opus", 0, 2).text).verdict == "mismatch"


def test_no_text(model, speech):
    clip = speech("lighthouse.flac", 0, 1)
    result = model.align(clip.sound)
    assert result.verdict == "match"
    assert clip.errors_ms(result.words).mean() < 50


def test_hints(model, speech):
    if model.machine.device == "cpu" and model.machine.precision not in ("float32", "int16", "fp8"):
        pytest.skip("a processor that only imitates the precision is slow, and takes no other branch")
    clip = speech("lighthouse.flac", 0, 1)
    result = model.align(clip.sound, prompt="A story of the sea.", beam_size=2, vocabulary=["harbour", "Kowloon"])
    assert result.text == "The old lighthouse stands at the end of the harbour.\n"


def test_phones(model, speech, tmp_path):
    clip = speech("lighthouse.flac", 0, 1)
    (tmp_path / "a.dict").write_text("the DH IY0\nold OW1 L D\nlighthouse L AY1 T HH AW2 S\n")
    result = model.align(clip.sound, clip.text, dictionary=tmp_path / "a.dict")
    word = result.words[2]
    assert [phone.text for phone in word.phones] == ["L", "AY1", "T", "HH", "AW2", "S"]
    assert (word.phones[0].start, word.phones[-1].end) == (word.start, word.end)
    assert clip.errors_ms(result.words).mean() < 50


def test_two_speakers(model, speech):
    turns = {"ANA": speech("lighthouse.flac", 0, 1), "BO": speech("orchard.opus", 2, 3)}
    stereo = np.random.default_rng(0).normal(0, 3e-4, (7 * RATE, 2)).astype(np.float32)
    for channel, (turn, start_s) in enumerate(zip(turns.values(), (0, 2), strict=True)):
        stereo[start_s * RATE :, channel][: len(turn.sound)] += turn.sound
        turn.times += start_s
    text = "\n".join(f"{name}: {turn.text}" for name, turn in turns.items())
    result = model.align(stereo, text, speaker={"ANA": 1, "BO": 2})
    assert (result.verdict, [line.speaker for line in result.lines]) == ("match", list(turns))
    for line, turn in zip(result.lines, turns.values(), strict=True):
        words = [word for word in result.words if line.char_start <= word.char_start < line.char_end]
        assert turn.errors_ms(words[1:]).mean() < 50


def test_a_batch_changes_no_more_than_rounding(model, speech):
    clips = [speech("orchard.opus", line, line + 1) for line in (0, 2, 3)]
    items = [(clips[0].sound, clips[0].text), (clips[1].sound, clips[1].text)]
    is_exact = model.machine.device == "cpu" and model.machine.precision != "float32"
    if not is_exact:  # transcribing is slow where a processor only imitates the precision
        items.append((clips[2].sound, None))
    for together, alone in zip(model.align_many(items), (model.align(*item) for item in items), strict=True):
        # Rounding may change Whisper's guess at a word that it cannot make out, which is uncertain either way.
        sure = [[word.status == "aligned" and word.text for word in one.words] for one in (together, alone)]
        assert sure[0] == sure[1]
        assert [word.start for word in together.words] == pytest.approx([w.start for w in alone.words], abs=0.03)
        assert together == alone or not is_exact
