"""Write the read-along: the book's own entries, the changed ones, and the new ones."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

import av

from aligner.audio.container import lone_codec
from aligner.audio.read import Recording
from aligner.base.archive import MAX_UNPACKED_BYTES, read_member
from aligner.base.progress import stage
from aligner.base.timestamps import format_time
from aligner.formats.epub.manifest import Manifest
from aligner.formats.epub.package import XHTML, Epub
from aligner.formats.epub.resources import Resources
from aligner.formats.epub.upgrade import navigation, upgrade_package
from aligner.jobs.book.overlay import ACTIVE_CLASS, STYLE, overlay, phrases_of
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import Settled

_SIGNATURES = "META-INF/signatures.xml"  # which no longer hold
_MOST_BYTES_PER_S = 64_000  # of MP3 or AAC
_AAC_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_BITS_PER_SAMPLE, _MOST_BITS_PER_S = 3, 96_000


@dataclass
class Writer:
    book: Epub
    script: Script
    settled: Settled
    recordings: Sequence[Recording]
    by_word: bool
    _written: set[str] = field(default_factory=set)

    def write(self, file: IO[bytes]) -> None:
        book, manifest, was_version_2 = self.book, Manifest(self.book), self.book.is_version_2
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            self._add(archive, "mimetype", b"application/epub+zip", zipfile.ZIP_STORED)
            self._add_pages(archive, manifest, self._add_sounds(archive, manifest), was_version_2)
            if was_version_2:
                self._add(archive, path := f"{manifest.folder}nav.xhtml", navigation(book, path))
                manifest.add_item(path, XHTML, "nav")
                upgrade_package(book, manifest)
            self._add(archive, book.package_path, manifest.finish())
            for path in book.archive.namelist():
                if not (path in self._written or path.endswith("/") or path == _SIGNATURES):
                    self._add(archive, path, read_member(book.archive, path, book.name, MAX_UNPACKED_BYTES))

    def _add(self, archive: zipfile.ZipFile, path: str, data: bytes, method: int = zipfile.ZIP_DEFLATED) -> None:
        self._written.add(path)
        archive.writestr(_entry(path), data, method)

    def _add_sounds(self, archive: zipfile.ZipFile, manifest: Manifest) -> dict[int, str]:
        """Gives the path of each recording that is used."""
        used, paths = self.settled.recordings(), {}
        with stage("Packing", sum(self.recordings[n].duration_hint or 0 for n in used)) as advance:
            for place, number in enumerate(used, 1):
                kind = kind_of(self.recordings[number])
                paths[number] = f"{manifest.folder}audio{place:03}{kind.suffix}"
                manifest.add_item(paths[number], kind.media_type)
                with archive.open(_entry(paths[number], self.recordings[number]), "w") as entry:
                    write_sound(self.recordings[number], kind, entry, advance)
        return paths

    def _add_pages(self, archive: zipfile.ZipFile, manifest: Manifest, sounds: dict[int, str], upgrade: bool) -> None:
        book, style_path, total_ms = self.book, f"{manifest.folder}highlight.css", 0
        chapters = {chapter.path: (number, chapter) for number, chapter in enumerate(self.script.chapters, 1)}
        resources = Resources(book) if upgrade else None
        manifest.drop_meta("media:duration", "media:active-class")
        for path, item in book.items().items():
            number, chapter = chapters.get(path, (0, None))
            spoken = [one for n in (chapter.sentences if chapter else ()) if (one := self.settled.sentences.get(n))]
            data = None
            if spoken:
                page, smil_path = book.page(path), f"{manifest.folder}overlay{number:03}.smil"
                phrases = [phrase for one in spoken for phrase in phrases_of(page, one, self.script, self.by_word)]
                data, smil = overlay(page, phrases, path, smil_path, style_path, sounds)
                self._add(archive, smil_path, smil)
                item.setAttribute("media-overlay", name := manifest.add_item(smil_path, "application/smil+xml"))
                total_ms += (length_ms := sum(phrase.end_ms - phrase.start_ms for phrase in phrases))
                manifest.add_meta("media:duration", format_time(length_ms / 1000), name)
            if resources:
                data = resources.upgrade(path, item, data)
            if data is not None:
                self._add(archive, path, data)
        self._add(archive, style_path, STYLE.encode())
        manifest.add_item(style_path, "text/css")
        manifest.add_meta("media:duration", format_time(total_ms / 1000))
        manifest.add_meta("media:active-class", ACTIVE_CLASS)


def _entry(path: str, recording: Recording | None = None) -> zipfile.ZipInfo:
    """Stored as it is unless told otherwise. A recording's size decides whether it needs ZIP64, so it is overrated."""
    entry = zipfile.ZipInfo(path)
    entry.external_attr = 0o644 << 16
    entry.file_size = round(_MOST_BYTES_PER_S * (recording.duration_hint or 1e6)) if recording else 0
    return entry


class Kind(NamedTuple):
    suffix: str
    media_type: str
    is_copied: bool


def kind_of(recording: Recording) -> Kind:
    container, codec = (recording.path and lone_codec(recording.path)) or ("", "")
    if (container, codec) == ("mp3", "mp3"):
        return Kind(".mp3", "audio/mpeg", True)
    return Kind(".m4a", "audio/mp4", "mp4" in container and codec == "aac")


def write_sound(recording: Recording, kind: Kind, entry: IO[bytes], advance: Callable[[float], object]) -> None:
    """`advance` is told the seconds that have been written."""
    if kind.is_copied and recording.path:
        with open(recording.path, "rb") as file:
            shutil.copyfileobj(file, entry)
        advance(recording.duration_hint or 0)
        return
    with tempfile.TemporaryFile() as file:  # an MP4's header is written last
        _encode(recording, file, advance)
        file.seek(0)
        shutil.copyfileobj(file, entry)


def _encode(recording: Recording, file: IO[bytes], advance: Callable[[float], object]) -> None:
    """In one channel. The MP4 states the encoder's delay, so times stay as they were."""
    rate, at = recording.own_rate if recording.own_rate in _AAC_RATES else 44_100, 0
    with av.open(file, "w", format="ipod", options={"fflags": "+bitexact"}) as container:
        bit_rate = min(_BITS_PER_SAMPLE * rate, _MOST_BITS_PER_S)
        stream = container.add_stream("aac", rate, {"aac_coder": "fast"}, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        for block in recording.blocks(rate):
            frame = av.AudioFrame.from_ndarray(block.clip(-1, 1)[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts, at = rate, at, at + len(block)
            container.mux(stream.encode(frame))
            advance(len(block) / rate)
        container.mux(stream.encode(None))
