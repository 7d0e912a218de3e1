"""A file goes back in the bytes that it came in."""

import pytest

from aligner.formats.subtitles.restamp import restamp
from aligner.tasks.sync.file import from_bytes
from aligner.tasks.sync.synced import other_format

SRT = "1\r\n00:00:0{0},000 --> 00:00:09,000\r\nЛодка уходит на рассвете, и мы собираем вещи.\r\n"
TTML = (
    '<tt xmlns="http://www.w3.org/ns/ttml"><body><div><p begin="{0}.000s" end="9.000s">caf&#233;</p></div></body></tt>'
)


@pytest.mark.parametrize(
    ("typed", "codec"),
    [(SRT, "cp1251"), (SRT, "utf-8-sig"), ("\ufeff" + SRT, "utf-16-be"), (SRT + "\udcff", "utf-8"), (TTML, "ascii")],
    ids=range(5),
)
def test_only_the_times_change(typed, codec):
    old, new = (typed.format(start).encode(codec, "surrogateescape") for start in (1, 2))
    file = from_bytes(old, "a", "utf-8" if codec == "utf-8" else None)
    assert file.encoded(restamp(file.text, file.format, lambda start, end: (2, end))) == new


def test_an_extension_converts_only_to_another_format():
    sbv = from_bytes(b"0:00:01.000,0:00:02.000\nHello", "a.sbv", None, "a.sbv")
    assert [other_format(sbv, name) for name in ("b.SBV", "b", "b.srt")] == [None, None, "srt"]
    assert other_format(from_bytes(SRT.format(1).encode(), "standard input", None), "b.srt") is None
