"""One run of `align book`: check the inputs, follow each recording through the book, and write the read-along."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from aligner.audio.read import open_audio
from aligner.audio.sniff import HEAD_BYTES, is_audio
from aligner.base.archive import SIGNATURE
from aligner.base.files import check_writable, replacing
from aligner.base.progress import stage
from aligner.corpus.suffixes import AUDIO_SUFFIXES
from aligner.errors import AudioError, TranscriptError
from aligner.formats.epub.package import Epub, open_epub
from aligner.jobs.book.follow import Align, Follower
from aligner.jobs.book.listing import listing
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import settle
from aligner.jobs.book.write import Writer


class Outcome(NamedTuple):
    """With no sentence read, nothing is written."""

    n_read: int
    n_sentences: int
    listing: list[str]


def make_read_along(path: str, audio: Sequence[str], output: str, load: Callable[[], Align], by_word: bool) -> Outcome:
    """`audio` are files, or folders of them. The model is loaded once all inputs have been found readable."""
    _check_is_archive(path)
    files = _recordings_in(audio)
    check_writable(output, [path, *files])
    with open_epub(path, path) as book:
        _check_has_no_overlays(book)
        recordings, script = [open_audio(file) for file in files], Script.of(book)
        follower, total_s = Follower(script, load()), sum(one.duration_hint or 0 for one in recordings)
        with stage("Following", total_s) as advance:
            narrations = [follower.follow(one, advance) for one in recordings]
        settled = settle(narrations, script)
        if settled.sentences:
            _write(Writer(book, script, settled, recordings, by_word), output)
    return Outcome(len(settled.sentences), len(script.chars), list(listing(script, settled, files)))


def _write(writer: Writer, output: str) -> None:
    with replacing(output) as file:
        writer.write(file)


def _check_is_archive(path: str) -> None:
    if os.path.isdir(path):
        raise TranscriptError(f"{path}: this is a folder; give the book as one .epub file")
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else str(error.strerror).lower()
        raise TranscriptError(f"{path}: {cause}") from None
    if not head.startswith(SIGNATURE):
        raise TranscriptError(f"{path}: this is {'audio; the book comes first' if is_audio(head) else 'not an EPUB'}")


def _check_has_no_overlays(book: Epub) -> None:
    if any(item.getAttribute("media-overlay") for item in book.items().values()):
        raise TranscriptError(f"{book.name}: it is a read-along already; give the book that it was made from")


def _recordings_in(paths: Sequence[str]) -> list[str]:
    """Each once, sorted by name. The order matters only between two readings of the same text."""
    files: dict[str, str] = {}
    for path in paths:
        own = [path]
        if os.path.isdir(path):
            found = (file for file in Path(path).rglob("[!.]*") if file.suffix.lower() in AUDIO_SUFFIXES)
            if not (own := [str(file) for file in found if file.is_file()]):
                raise AudioError(f"{path}: it holds no recordings")
        files |= {os.path.realpath(file): file for file in own}
    return sorted(files.values(), key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
