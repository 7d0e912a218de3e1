"""What the caller says of how a recording should be transcribed."""

from dataclasses import dataclass

from aligner.options import Options


@dataclass(frozen=True)
class Hints:
    prompt: str = ""
    beam_size: int = 1


def open_hints(options: Options) -> Hints:
    return Hints(options.get("prompt") or "", options.get("beam_size") or 1)
