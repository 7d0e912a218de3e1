"""An EPUB as it is opened: its archive, its package document, and its documents in reading order."""

import posixpath
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO
from urllib.parse import quote, unquote, urldefrag
from xml.dom import minidom

from aligner.base.archive import open_archive, read_member, rename_members
from aligner.base.files import StrPath
from aligner.base.limits import MAX_TRANSCRIPT_BYTES
from aligner.base.xml import as_utf8, parse, parse_dom
from aligner.errors import TranscriptError
from aligner.formats.epub.page import Page
from aligner.text.transcript import Transcript

CONTAINER, XHTML = "META-INF/container.xml", "application/xhtml+xml"
PAGE_TYPES = (XHTML, "text/html")
NCX = "application/x-dtbncx+xml"
_ENCRYPTION = "META-INF/encryption.xml"
_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_LEADS_OUT = re.compile(r"^[/\\]|^\w:|(?:^|[/\\])\.\.(?:[/\\]|$)")


@dataclass(frozen=True)
class Epub:
    """`name` is what a message calls it. Other paths are names in the archive."""

    name: str
    archive: zipfile.ZipFile
    package_path: str
    package: minidom.Document

    @property
    def is_version_2(self) -> bool:
        return not elements(self.package, "package")[0].getAttribute("version").startswith("3")

    def xml(self, path: str) -> bytes:
        return _xml(self.archive, path, self.name)

    def dom(self, path: str) -> minidom.Document:
        return _dom(self.archive, path, self.name)

    def page(self, path: str) -> Page:
        return Page(self.xml(path), f"{self.name}: {path}")

    def items(self) -> dict[str, minidom.Element]:
        """The manifest, by path."""
        return {resolve(self.package_path, item.getAttribute("href")): item for item in elements(self.package, "item")}

    def spine(self) -> dict[str, bool]:
        """The XHTML documents in reading order, and whether each is in the main flow, as notes and contents are not."""
        items = {item.getAttribute("id"): (path, item) for path, item in self.items().items()}
        guide = [(one.getAttribute("type"), one.getAttribute("href")) for one in elements(self.package, "reference")]
        aside = {
            resolve(self.package_path, href) for kind, href in guide if kind in ("toc", "notes") and "#" not in href
        }
        spine = {}
        for reference in elements(self.package, "itemref"):
            path, item = items.get(reference.getAttribute("idref"), ("", None))
            if item and item.getAttribute("media-type") in PAGE_TYPES:
                spine[path] = reference.getAttribute("linear") != "no" and path not in aside
        return spine


@contextmanager
def open_epub(source: StrPath | IO[bytes], name: str) -> Iterator[Epub]:
    """Open and check a book. Nothing is ever unpacked to the disk."""
    with open_archive(source, name) as archive:
        if CONTAINER not in archive.namelist():
            raise TranscriptError(f"{name}: this is not an EPUB; it has no {CONTAINER}")
        if outside := next(filter(_LEADS_OUT.search, archive.namelist()), None):
            raise TranscriptError(f"{name}: its entry {outside!r} leads out of the book")
        if _ENCRYPTION in archive.namelist():
            methods = elements(_dom(archive, _ENCRYPTION, name), "EncryptionMethod")
            if any(method.getAttribute("Algorithm") not in _FONT_OBFUSCATION for method in methods):
                raise TranscriptError(f"{name}: it is locked by DRM, so its text cannot be read; use a copy without")
        roots = [root.getAttribute("full-path") for root in elements(_dom(archive, CONTAINER, name), "rootfile")]
        if not roots:
            raise TranscriptError(f"{name}: its {CONTAINER} names no package document")
        path = roots[0] if roots[0] in archive.namelist() else unquote(roots[0])
        _respell_members(archive, [path])
        book = Epub(name, archive, path, _dom(archive, path, name))
        _respell_members(archive, book.items())
        for part in ("package", "metadata", "manifest", "spine"):
            if not elements(book.package, part):
                raise TranscriptError(f"{name}: its package document {path} has no <{part}>")
        spine = book.spine()
        if sum(member.file_size for member in archive.infolist() if member.filename in spine) > MAX_TRANSCRIPT_BYTES:
            raise TranscriptError(
                f"{name}: its text unpacks to more than the limit of {MAX_TRANSCRIPT_BYTES // 10**6} MB"
            )
        yield book


def elements(parent: minidom.Document | minidom.Element, name: str) -> list[minidom.Element]:
    """Find the descendants of this name, in any namespace."""
    return list(parent.getElementsByTagNameNS("*", name))


def text_of(element: minidom.Element) -> str:
    return " ".join("".join(child.data for child in element.childNodes if isinstance(child, minidom.Text)).split())


def resolve(path: str, link: str) -> str:
    """The file that a link in the file at `path` leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(urldefrag(link).url)))


def link_to(target: str, path: str) -> str:
    """The link to `target` from the file at `path`."""
    return quote(posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}"))


def _respell_members(archive: zipfile.ZipFile, paths: Iterable[str]) -> None:
    """Name the members as the book does. macOS stores an accented letter as a letter and an accent."""
    present = set(archive.namelist())
    missing = {unicodedata.normalize("NFC", path): path for path in paths if path not in present}
    rename_members(archive, lambda member: missing.get(unicodedata.normalize("NFC", member), member))


def _xml(archive: zipfile.ZipFile, path: str, name: str) -> bytes:
    return as_utf8(read_member(archive, path, name), f"{name}: {path}")


def _dom(archive: zipfile.ZipFile, path: str, name: str) -> minidom.Document:
    data = _xml(archive, path, name)
    parse(data, f"{name}: {path}")  # for its guards
    return parse_dom(data, f"{name}: {path}")


def read_epub(source: StrPath | IO[bytes], name: str) -> Transcript:

    with open_epub(source, name) as book:
        texts = [book.page(path).text for path, is_read in book.spine().items() if is_read]
    return Transcript.plain("\n\n".join(filter(None, texts)), name)
