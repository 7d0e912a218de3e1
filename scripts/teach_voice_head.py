"""Give a calibration a voice head that imitates `base`'s, so that the same thresholds suit it. It needs a GPU.

    python scripts/teach_voice_head.py DATA CALIBRATION [--steps N] [--batch N]

The new head starts as a copy, but for the layers that read the encoder. It keeps the copy's convolutions on the mel and
its discriminant. The rest learns to give the same vectors as `base`'s, in made-up conversations of DATA/voices.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from fit_voice_heads import heard, is_held_out, read_voices, spans_of
from torch import Tensor
from voice_scenes import SceneMaker, Scenes

from aligner.engine.mel import with_bands
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.model.padding import Padding
from aligner.engine.networks.calibration import SHIPPED, Calibration
from aligner.engine.networks.voice import VoiceHead, layers_for
from aligner.jobs.training.fit import Fitter

STEPS, BATCH = 1500, 12


def copy_for(model: Model, teacher: VoiceHead) -> VoiceHead:
    head = VoiceHead(model.dims.n_audio_state, layers_for(model.dims.n_audio_layer)).to(model.device)
    own = ("taps.", "merge.", "layer_numbers")
    head.load_state_dict({key: x for key, x in teacher.state_dict().items() if not key.startswith(own)}, strict=False)
    head.eval().merge.train()
    for kept in (head.spectral, head.discriminant):
        kept.requires_grad_(False)
    return head


def differences(model: Model, head: VoiceHead, base: Model, scenes: Scenes, teacher: VoiceHead, cut: bool) -> Tensor:
    """Give the relative squared error of single vectors, and one less the cosine of their sums over stretches."""
    padding = Padding.CUT if cut else Padding.WHOLE
    with torch.no_grad():
        wanted, _ = heard(base, teacher, replace(scenes, mels=with_bands(scenes.mels, base.dims.n_mels)), padding)
    found, _ = heard(model, head, scenes, padding)
    masks = spans_of(scenes, 0.5, 5)[0].float()
    cosines = F.cosine_similarity(masks @ found, masks @ wanted, dim=-1)
    return torch.stack([(found - wanted).square().mean() / wanted.square().mean(), 1 - cosines.mean()])


def teach(model: Model, voices: dict[str, np.ndarray], steps: int, batch: int) -> VoiceHead:
    torch.manual_seed(0)
    base, teacher = load_model("base", model.device), Calibration.load(SHIPPED["base"]).to(model.device).voice
    assert teacher
    head, fitter = copy_for(model, teacher), Fitter(model.device, np.random.default_rng(0))

    def maker_of(held_out: bool) -> SceneMaker:
        return SceneMaker(
            [x for who, x in voices.items() if is_held_out(who) == held_out], model.dims.n_mels, model.device
        )

    def loss() -> Tensor:
        is_clip = fitter.rng.random() < 1 / 6
        scenes = maker.make(3 * batch, 800) if is_clip else maker.make(batch, 3000)
        return differences(model, head, base, scenes, teacher, is_clip).sum()

    maker = maker_of(held_out=False)
    fitter.descend("voice head", head, loss, steps, rate=3e-3, decay=0.02)
    head.eval().requires_grad_(False)
    _, apart = differences(model, head, base, maker_of(held_out=True).make(batch, 3000), teacher, cut=False)
    print(f"{model.name}: cosine {1 - apart:.3f} with base's head, over stretches of held-out voices")
    return head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("calibration", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--batch", type=int, default=BATCH, help="windows of 30 s in a step")
    args = parser.parse_args()
    calibration = Calibration.load(args.calibration)
    model = load_model(calibration.card.model, pick_device("auto"))
    calibration.voice = teach(model, read_voices(args.data / "voices"), args.steps, args.batch)
    calibration.save(args.calibration)


if __name__ == "__main__":
    main()
