"""Recognise a legacy code page."""

from charset_normalizer import from_bytes

from aligner.errors import TranscriptError


def guess_code_page(data: bytes, name: str) -> str:
    readings = {str(match): match.encoding for match in from_bytes(data)}
    if len(readings) != 1:
        raise TranscriptError(f"{name}: it is not UTF-8 and its encoding is unclear; name it with --encoding")
    return next(iter(readings.values()))
