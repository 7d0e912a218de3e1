"""Sound as Hugging Face's `datasets` gives it. Its values are known by their shape, and it is never imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from aligner.errors import AudioError


def as_arguments(audio: Any) -> dict[str, Any]:
    """Give `audio` as `align` takes it, with the `sample_rate` if the value states one. Any other value stays."""
    if hasattr(audio, "get_all_samples"):  # torchcodec's decoder
        try:
            decoded = audio.get_all_samples()
        except RuntimeError as error:
            raise AudioError(f"the audio decoder: {str(error).strip().splitlines()[0]}") from error
        return {"audio": decoded.data, "sample_rate": decoded.sample_rate}
    if not isinstance(audio, Mapping):
        return {"audio": audio}
    if (samples := audio.get("array")) is not None:
        samples = np.array(samples, np.float32) if isinstance(samples, list) else samples
        return {"audio": samples} | ({"sample_rate": rate} if (rate := audio.get("sampling_rate")) else {})
    if source := audio.get("bytes") or audio.get("path"):
        return {"audio": source}
    raise AudioError("the audio dict: it has nothing under `array`, `bytes` or `path`")
