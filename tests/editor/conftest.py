from ..formats.conftest import doubtful, ffmpeg, hostile, make, program, sample, written  # noqa: F401, TID252
