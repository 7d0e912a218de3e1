"""Choose the model where the caller names none."""

import logging

import torch

from aligner.engine.model.locate import is_downloaded
from aligner.errors import option

_log = logging.getLogger("aligner")
FOR_ALIGNING = "base"
_DOWNLOADS = {"turbo": "1.6 GB", "small": "970 MB"}


def default_for_transcribing(device: torch.device) -> str:
    """Choose the best model that is fast on the device, and announce it if it has yet to be downloaded."""
    name, where = ("turbo", "GPU") if device.type == "cuda" else ("small", "CPU")
    if is_downloaded(name):
        return name
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        if is_downloaded(FOR_ALIGNING):
            _log.warning(f"{name} is not downloaded and HF_HUB_OFFLINE is set, so {FOR_ALIGNING} transcribes")
        return FOR_ALIGNING
    _log.warning(
        f"with no transcript, {name} transcribes on a {where}, and is now downloaded ({_DOWNLOADS[name]}); "
        f"{option('model', FOR_ALIGNING)} is smaller, and mishears more"
    )
    return name
