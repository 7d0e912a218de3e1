"""Tell recordings from text by their first bytes, since swapped arguments are the commonest mistake."""

import re

HEAD_BYTES = 4096

_SIGNATURE = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....(WAVE|AVI )|riff\.\x91|FORM....AIF[FC]|fLaC[\0\x80]|OggS\0|ID3[\2-\4]\0|caff\0|\.snd\0"
    rb"|NIST_1A\n|#!AMR|\0...(ftyp|moov|mdat|wide)|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|FLV\1",
    re.DOTALL,
)
_MPEG_FRAME = re.compile(rb"\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]")
_CONTROL = re.compile("[\0-\x08\x0e-\x19\x1c-\x1f]")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def is_audio(head: bytes) -> bool:
    """Whether a file starts as a known kind of audio or video does."""
    return bool(_SIGNATURE.match(head) or (_MPEG_FRAME.match(head) and _CONTROL.search(head.decode("latin-1"))))


def is_text(head: bytes) -> bool:
    if is_audio(head):
        return False
    if head.startswith(_UTF16_MARKS):
        return not _CONTROL.search(head.decode("utf-16", "ignore"))
    readings = [head.decode("latin-1")]
    # Any bytes read as UTF-16, but only text has spaces and line ends all through it.
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "ignore")
        if 20 * (text.count(" ") + text.count("\n")) > len(text):
            readings.append(text)
    return any(not _CONTROL.search(text) for text in readings)
