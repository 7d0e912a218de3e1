"""The options of a batch, and what its results depend on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aligner.base.digests import describe
from aligner.base.files import adapter_files
from aligner.options import FLAGS

_ON_DISK = ("model", "calibration", "adapter", *(name for name, flag in FLAGS.items() if flag.kind == "path"))


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `Aligner`, the `Options` of each request, and whether subtitles are synced.

    `before_loading` is called if the model turns out to be needed in this process, before PyTorch is imported.
    """

    loading: dict[str, Any]
    reading: dict[str, Any]
    sync: bool = False
    before_loading: Callable[[], object] | None = None

    def identity(self) -> dict[str, Any]:
        """What a result depends on. The device changes only rounding, so a job may move to another machine."""
        options: dict[str, Any] = self.loading | self.reading | {"device": None, "sync": self.sync}
        for key in _ON_DISK:
            if options.get(key):
                options[key] = _described(options[key])
        if isinstance(voices := options.get("voice"), dict):
            options["voice"] = {who: list(map(_described, paths)) for who, paths in voices.items()}
        return options

    def from_anywhere(self) -> "Settings":
        """For a cluster's workers, which start in another folder."""

        def with_whole_paths(options: dict[str, Any]) -> dict[str, Any]:
            paths = {key: name for key in _ON_DISK if (name := options.get(key)) and _files_of(name)}
            if voices := options.get("voice"):
                options = options | {"voice": {who: list(map(os.path.abspath, own)) for who, own in voices.items()}}
            return options | {key: os.path.abspath(os.path.expanduser(name)) for key, name in paths.items()}

        return Settings(with_whole_paths(self.loading), with_whole_paths(self.reading), self.sync)


def _described(name: str) -> Any:
    return [describe(file) for file in _files_of(name)] or name


def _files_of(name: str) -> list[Path]:
    """Empty for a model's name, even if a folder with no weights happens to share it."""
    path = Path(os.path.expanduser(name))
    weights = {*path.glob("*.safetensors"), *path.glob("pytorch_model*.bin")}
    return [path] if os.path.isfile(path) else sorted({*weights, *adapter_files(name)})
