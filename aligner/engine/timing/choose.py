"""Choose what times the words for a given model."""

import logging
from pathlib import Path

from aligner.engine.model.load import Model, load_model
from aligner.engine.networks.calibration import Calibration, shipped_for
from aligner.engine.timing.timer import CalibratedTimer, Timer, WhisperTimer
from aligner.errors import ModelError, option

_log = logging.getLogger("aligner")
_LARGER_THAN_BASE = 512  # encoder width


def choose_timer(model: Model, timing: str, calibration: Path | None, precision: str) -> Timer:
    """Choose the model's own calibration, a smaller model that has one, or Whisper's method."""
    if timing == "whisper":
        if calibration:
            raise ModelError(f"{calibration}: {option('timing', 'whisper')} uses no calibration; leave one out")
        return WhisperTimer(model, _shipped(model))
    if timing != "calibrated":
        raise ModelError(f"unknown timing {timing!r}: give calibrated or whisper")
    if calibration:
        own = _checked(calibration, model).for_use_on(model.device, model.dtype)
        if not (own.letters and own.voice) and (shipped := _shipped(model)):
            own.letters = own.letters or shipped.letters
            own.voice = own.voice or shipped.voice
        return CalibratedTimer(model, own)
    found = _shipped(model)
    if found and model.adapter:
        _log.warning(
            f"{model.adapter} is timed with the calibration of its base model, {model.name}; "
            "`align calibrate --adapter` fits one to the merged model"
        )
    elif not found:
        # Never a smaller timer than a smaller model would have had, so that a bigger model is never worse.
        name = "small" if model.dims.n_audio_state > _LARGER_THAN_BASE else "base"
        _log.warning(
            f"{model.title} has no calibration, so it transcribes and {name} times the words; "
            "`align calibrate` fits one"
        )
        model = load_model(name, model.device, precision)
        if not (found := _shipped(model)):
            raise ModelError(f"{name}: the weights on this machine are not the published ones; download them again")
    return CalibratedTimer(model, found)


def _shipped(model: Model) -> Calibration | None:
    path = shipped_for(model.base_fingerprint or model.fingerprint)
    return Calibration.load(path).for_use_on(model.device, model.dtype) if path else None


def _checked(path: Path, model: Model) -> Calibration:
    calibration, dims = Calibration.load(path), model.dims
    card = calibration.card
    if (card.n_heads, card.encoder_width) != (dims.n_text_layer * dims.n_text_head, dims.n_audio_state):
        wanted = f"that {option('model')}" + f" and {option('adapter')}" * (" with " in card.model)
        raise ModelError(f"{path}: it was fitted to {card.model} and cannot serve {model.name}; pass {wanted}")
    if card.fingerprint != model.fingerprint:
        _log.warning(
            f"{path} was fitted to other weights ({card.model}) than those of {model.title}, so times may be worse"
        )
    return calibration
