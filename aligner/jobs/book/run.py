"""One run of `align book`: check the inputs, follow each recording through the book, and write the read-along."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from aligner.audio.read import open_audio
from aligner.audio.sniff import HEAD_BYTES, is_audio
from aligner.base.archive import SIGNATURE
from aligner.base.files import check_writable
from aligner.base.progress import stage
from aligner.corpus.suffixes import AUDIO_SUFFIXES
from aligner.errors import AudioError, TranscriptError
from aligner.formats.epub.package import Epub, open_epub
from aligner.formats.results.ownership import replacing_named
from aligner.jobs.book.follow import Align, Follower, Narration
from aligner.jobs.book.kept import KeptResults
from aligner.jobs.book.listing import listing
from aligner.jobs.book.rebuild import settle_kept
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import Settled, settle
from aligner.jobs.book.write import Writer


class Outcome(NamedTuple):
    """With no sentence read, nothing is written. `n_in_part` of those that are read lack several words in a row."""

    n_read: int
    n_in_part: int
    n_sentences: int
    listing: list[str]


def make_read_along(
    path: str, audio: Sequence[str], output: str, load: Callable[[], Align], by_word: bool, results: str | None = None
) -> Outcome:
    """`audio` are files, or folders of them. The model is loaded once all inputs have been found readable.

    `results` is a folder that keeps a result for each recording. Those that it has already are not followed again.
    """
    _check_is_archive(path)
    files = _recordings_in(audio)
    check_writable(output, [path, *files])
    with open_epub(path, path) as book:
        _check_has_no_overlays(book)
        script = Script.of(book)
        if results is None:
            settled = settle(_follow(files, script, load), script)
        else:
            settled, files = _through_results(results, files, script, load)
        if settled.sentences:
            _write(Writer(book, script, settled, [open_audio(file) for file in files], by_word), output)
    n_in_part = sum(bool(spoken.unread) for spoken in settled.sentences.values())
    return Outcome(len(settled.sentences), n_in_part, len(script.chars), list(listing(script, settled, files)))


def _follow(files: Sequence[str], script: Script, load: Callable[[], Align]) -> list[Narration]:
    recordings = [open_audio(file) for file in files]
    follower, total_s = Follower(script, load()), sum(one.duration_hint or 0 for one in recordings)
    with stage("Following", total_s) as advance:
        return [follower.follow(one, advance) for one in recordings]


def _through_results(
    folder: str, files: Sequence[str], script: Script, load: Callable[[], Align]
) -> tuple[Settled, list[str]]:
    results = KeptResults(folder, script, files)
    if not (results.kept or results.new):
        raise AudioError(f"{folder}: it has no results of a book yet; give the recordings too")
    if results.new:
        results.add(_follow(results.new, script, load))
    results.note_places()
    return settle_kept(results.kept, script)


def _write(writer: Writer, output: str) -> None:
    with replacing_named(output) as file:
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
