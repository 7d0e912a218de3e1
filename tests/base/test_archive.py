import io
import struct
import zipfile

import pytest

from aligner.base.archive import open_archive, read_member
from aligner.errors import TranscriptError


def packed(data=b"Hello " * 1000, method=zipfile.ZIP_DEFLATED, stated=None):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.xml", data)
    content = bytearray(file.getvalue())
    if stated is not None:
        struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, stated)
    return io.BytesIO(content)


def test_a_member_is_read():
    assert read_member(open_archive(packed(b"Hello"), "a.docx"), "a.xml", "a.docx") == b"Hello"


@pytest.mark.parametrize(
    ("file", "member", "message"),
    [
        (packed(stated=2 * 10**9), "a.xml", "it unpacks to more than the limit of 1,000 MB"),
        (packed(stated=2 * 10**8), "a.xml", "its part 'a.xml' unpacks to more than the limit of 100 MB"),
        (packed(stated=10), "a.xml", "its part 'a.xml' is damaged"),
        (packed(), "b.xml", "it lacks its part 'b.xml'"),
        (packed(method=zipfile.ZIP_BZIP2), "a.xml", "it is compressed by a method"),
        (io.BytesIO(packed().read(60)), "a.xml", "this ZIP archive is damaged or cut short"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(file, member, message):
    with pytest.raises(TranscriptError, match=f"^a.docx: {message}"):
        read_member(open_archive(file, "a.docx"), member, "a.docx")


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_name_without_the_flag_is_utf_8_if_it_can_be(encoding):
    stored = "é.xml".encode(encoding)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("x" * len(stored), b"Hello")
    archive = open_archive(io.BytesIO(file.getvalue().replace(b"x" * len(stored), stored)), "a.epub")
    assert read_member(archive, "é.xml", "a.epub") == b"Hello"
