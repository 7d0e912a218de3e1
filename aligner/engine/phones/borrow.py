"""The phone network to use, even with a calibration that has none."""

import logging
from functools import lru_cache
from pathlib import Path

import torch

from aligner.engine.model.load import Model
from aligner.engine.networks.calibration import SHIPPED, Calibration, shipped_for
from aligner.engine.networks.phones import PhoneNetwork

_log = logging.getLogger("aligner")


def phone_network(model: Model, calibration: Calibration | None) -> PhoneNetwork:
    if calibration and calibration.phones:
        return calibration.phones
    lacking = f"the calibration {calibration.card.name}" if calibration else model.title
    own = shipped_for(model.base_fingerprint or model.fingerprint)
    return _borrowed(lacking, own, model.dims.n_audio_state, model.device)


def shipped_network(own: Path | None, encoder_width: int) -> PhoneNetwork:
    """The one in a model's `own` shipped calibration, or else base's, which then goes by the spectrum alone."""
    network = Calibration.load(own or SHIPPED["base"]).phones
    assert network
    return network if own else network.for_encoder(encoder_width)


@lru_cache(maxsize=8)
def _borrowed(lacking: str, own: Path | None, encoder_width: int, device: torch.device) -> PhoneNetwork:
    instead = "the shipped one times the phones" if own else "phones are timed from the spectrum alone, and less well"
    _log.warning(f"{lacking} has no phone network, so {instead}; `align calibrate` fits one from a folder with phones")
    return shipped_network(own, encoder_width).to(device).requires_grad_(False)
