"""A calibration: the small networks fitted to one Whisper checkpoint, and the file that holds them."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import safetensors
import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aligner.base.files import write_atomically
from aligner.engine.networks.boundary import BoundaryDecoder, Size
from aligner.engine.networks.confidence import Confidence
from aligner.engine.networks.encoder_heads import LetterHead, SpeechDetector
from aligner.engine.networks.phones import PhoneNetwork
from aligner.engine.networks.readout import Readout
from aligner.engine.networks.voice import VoiceHead
from aligner.errors import ModelError

FORMAT_VERSION = 4
SHIPPED = {model: Path(__file__).with_name(f"{model}-3.safetensors") for model in ("tiny", "base", "small", "turbo")}


@dataclass(frozen=True)
class Card:
    """What a calibration says of itself. A word whose confidence is under `threshold` is uncertain."""

    name: str
    model: str
    fingerprint: str
    n_heads: int
    encoder_width: int
    positions: str
    threshold: float
    fitted_on: str


class Calibration(nn.Module):
    """The networks that were fitted to one Whisper checkpoint."""

    def __init__(self, card: Card, boundary: Size) -> None:
        super().__init__()
        self.card = card
        self.speech = SpeechDetector(card.encoder_width)
        self.readout = Readout(card.n_heads)
        self.boundary = BoundaryDecoder(card.encoder_width, boundary, card.positions)
        self.confidence = Confidence()
        self.letters: LetterHead | None = None
        self.phones: PhoneNetwork | None = None
        self.voice: VoiceHead | None = None

    def for_use_on(self, device: torch.device, dtype: torch.dtype) -> "Calibration":
        """On a GPU, the networks that see many cells follow the model into half precision."""
        self.to(device, torch.float32)
        if device.type == "cuda" and dtype != torch.float32:
            for network in filter(None, (self.speech, self.letters, self.readout, self.boundary, self.voice)):
                network.half()
        return self

    def save(self, path: Path) -> None:
        about = json.dumps({"format_version": FORMAT_VERSION, **asdict(self.card)})
        tensors = {key: value.cpu().contiguous() for key, value in self.state_dict().items()}
        halved = [key for key in tensors if key.startswith(("letters.", "phones.", "voice."))]
        tensors |= {key: tensors[key].half() for key in halved if tensors[key].is_floating_point()}
        write_atomically(path, safetensors.torch.save(tensors, {"aligner": about}))

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        card = read_card(path)
        try:
            tensors = safetensors.torch.load_file(path)
            n_layers = sum(key.startswith("boundary.") and key.endswith(".qkv.weight") for key in tensors)
            calibration = cls(card, Size(len(tensors["boundary.style"]), n_layers))
            if any(key.startswith("letters.") for key in tensors):
                calibration.letters = LetterHead(card.encoder_width)
            if any(key.startswith("phones.") for key in tensors):
                calibration.phones = PhoneNetwork(card.encoder_width)
            if any(key.startswith("voice.") for key in tensors):
                calibration.voice = VoiceHead.shaped_like(tensors, "voice.")
            calibration.load_state_dict(_migrated(tensors, calibration))
        except (RuntimeError, TypeError, LookupError) as error:
            raise ModelError(f"{path}: the calibration is damaged") from error
        return calibration.requires_grad_(False).eval()


def _migrated(tensors: dict[str, Tensor], calibration: Calibration) -> dict[str, Tensor]:
    """Before version 4 the boundary decoder had no context, and confidence no cues from it. Zeros say the same."""
    if "boundary.context.steps.weight" in tensors:
        return tensors
    wanted, cues = calibration.state_dict(), "confidence.layers.0.weight"
    zeros = {key: torch.zeros_like(value) for key, value in wanted.items() if key.startswith("boundary.context.")}
    return tensors | zeros | {cues: F.pad(tensors[cues], (0, wanted[cues].shape[1] - tensors[cues].shape[1]))}


def read_card(path: Path) -> Card:
    if not path.is_file():
        raise ModelError(f"{path}: no such calibration file")
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["aligner"])
        if about["format_version"] > FORMAT_VERSION:
            raise ModelError(f"{path}: made by a newer release (format {about['format_version']}); upgrade to use it")
        return Card(**{field.name: about[field.name] for field in fields(Card)})
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: not a calibration; `align calibrate` makes them") from error


def shipped_for(fingerprint: str) -> Path | None:
    return next((path for path in SHIPPED.values() if read_card(path).fingerprint == fingerprint), None)
