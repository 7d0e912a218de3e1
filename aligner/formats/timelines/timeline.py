"""What every timeline format is written from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

from aligner.base.files import encode
from aligner.base.strings import one_line


@dataclass(frozen=True)
class Timeline:
    """`clips` of one file, one after another. They count its frames from 0, and it has `n_frames`.

    `start_s` is the file's first timecode. `size` is None for sound alone. `channels` counts each audio stream's.
    """

    name: str
    path: Path
    rate: Fraction
    start_s: Fraction
    drops_frames: bool
    n_frames: int
    clips: tuple[range, ...]
    size: tuple[int, int] | None
    pixel_shape: Fraction | int
    sample_rate: int
    channels: tuple[int, ...]

    @property
    def first_frame(self) -> int:
        """The file's first timecode, in frames after midnight."""
        return math.floor(self.start_s * self.rate)

    @property
    def frame_size(self) -> tuple[int, int]:
        """Editing programs want one for sound too."""
        return self.size or (1920, 1080)

    @property
    def timecode_kind(self) -> str:
        return "DF" if self.drops_frames else "NDF"

    @property
    def title(self) -> str:
        return _as_text(self.name)

    @property
    def file_name(self) -> str:
        return _as_text(self.path.name)

    def placed(self) -> Iterator[tuple[int, range]]:
        """Yield each clip with the frame of the timeline at which it starts."""
        return zip(accumulate(map(len, self.clips), initial=0), self.clips, strict=False)


def _as_text(name: str) -> str:
    """Make a file's name, which may hold any bytes, fit a line of XML or of an EDL."""
    return one_line(encode(name).decode())
