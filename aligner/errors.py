"""The errors that a user can cause. Each message is one line that names the file and the cause."""


class AlignerError(Exception):
    """Base of every error that bad input, a missing model or an unwritable output raises."""


class AudioError(AlignerError):
    """The recording cannot be read."""


class TranscriptError(AlignerError):
    """The transcript cannot be read, or holds nothing to align."""


class ModelError(AlignerError):
    """The model, its calibration, the language or the device cannot be used."""


class OutputError(AlignerError):
    """A result cannot be written or read back."""
