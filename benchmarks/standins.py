"""Models of the published sizes with seeded random weights. Only their time and memory mean anything."""

import torch
import whisper

from aligner.engine.model.checkpoint import Checkpoint
from aligner.engine.model.load import build_model
from aligner.engine.networks.boundary import Size
from aligner.engine.networks.calibration import Calibration, Card
from aligner.engine.networks.encoder_heads import LetterHead
from aligner.engine.timing.timer import CalibratedTimer

# Mel bands, width, heads, layers, tokens, and the number of the published model's alignment heads.
SIZES = {"base": (80, 512, 8, 6, 51_865, 8), "large": (128, 1280, 20, 32, 51_866, 10)}


def random_whisper(name: str, device: torch.device) -> whisper.Whisper:
    n_mels, width, heads, layers, n_vocab, n_aligning = SIZES[name]
    dims = whisper.ModelDimensions(n_mels, 1500, width, heads, layers, n_vocab, 448, width, heads, layers)
    torch.manual_seed(0)
    with device:
        stock = whisper.Whisper(dims).eval().requires_grad_(False)
    stock.decoder.positional_embedding.normal_(0, 0.01)
    stock.decoder.token_embedding.weight.normal_(0, 0.02)
    aligning = torch.arange(layers * heads) >= layers * heads - n_aligning
    stock.alignment_heads = aligning.reshape(layers, heads).to_sparse()
    return stock


def random_timer(name: str, stock: whisper.Whisper) -> CalibratedTimer:
    d = stock.dims
    model = build_model(name, Checkpoint(d, stock.state_dict(), ()), stock.device, torch.float16)
    calibration = Calibration(
        Card(name, name, "", d.n_text_layer * d.n_text_head, d.n_audio_state, "rope", 0.5, ""), Size(64, 3)
    )
    calibration.letters = LetterHead(d.n_audio_state)
    calibration.requires_grad_(False).eval()
    return CalibratedTimer(model, calibration.for_use_on(model.device, model.dtype))
