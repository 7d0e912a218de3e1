"""The folder of `--results`: a result for each recording, from which the read-along is built.

A result belongs to the sound that it was made from, whatever that file is called now. It is never made again while
that sound is there.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from aligner.base.digests import sampled_digest
from aligner.base.files import check_writable, refusing
from aligner.errors import AudioError, OutputError
from aligner.formats.results.origin import find_recording, identified, name_of, places_of
from aligner.formats.results.ownership import has_edits, looks_like_result
from aligner.jobs.book.follow import Narration
from aligner.jobs.book.from_result import Reading, from_result
from aligner.jobs.book.script import Script, letters_of
from aligner.jobs.book.settle import with_best_takes
from aligner.result import Alignment

_log = logging.getLogger("aligner")
_SAME_S, _SAME_SHARE = 0.15, 0.9  # a file is the same reading if its length, and this share of its words, are so close


@dataclass
class Kept:
    """`file` is the result's recording, if that is there. `successor` is another file that has taken its place."""

    path: Path
    result: Alignment
    reading: Reading
    file: str | None = None
    successor: str | None = None

    @property
    def run(self) -> int:
        """The number of the run that added it."""
        run = (self.result.source or {}).get("run")
        return run if isinstance(run, int) else 0


class KeptResults:
    """`new` are the recordings that have yet to be followed: given ones with no result, and those that have changed."""

    def __init__(self, folder: str, script: Script, files: Sequence[str]) -> None:
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise OutputError(f"{folder}: this is a file; results are kept in a folder")
        if odd := next((file for file in files if not os.path.isfile(file)), None):
            is_pipe = odd == "-" or os.path.exists(odd)
            raise AudioError(f"{odd}: {'a result needs its recording as a plain file' if is_pipe else 'no such file'}")
        self._folder, self._script = Path(folder), script
        by_sound = defaultdict[str | None, list[tuple[Path, Alignment]]](list)
        for path, result in self._stored():
            by_sound[result.identity.recording].append((path, result))
        in_place = [place for own in by_sound.values() for _, result in own if (place := _place_of(result))]
        sounds = {sampled_digest(file): file for file in (*in_place, *files)}
        self.kept = [self._opened(*_corrected_one(own), sounds.get(sound)) for sound, own in by_sound.items()]
        self.new = [file for sound, file in sounds.items() if sound not in by_sound]
        for one in self.kept:
            if not one.file:
                one.successor = _successor(one.result, self.new)
            elif not one.reading.narration.claims:
                advice = "delete it, and give that as AUDIO, to have it followed again"
                _log.warning("%s: it times no sentence of the book, so %s is left out; %s", one.path, one.file, advice)
        for path in self._folder.glob("[!.]*.json"):
            if _is_empty(path) and path not in map(self._free_path, self.new):
                raise OutputError(f"{path}: it is empty; give its recording as AUDIO, or delete it to do without that")
        if self.new:
            with refusing(folder):
                os.makedirs(folder, exist_ok=True)
            check_writable(self._free_path(self.new[0]))

    def add(self, narrations: Sequence[Narration]) -> None:
        """Keep a result for each of `new`, whose narrations these are. With nothing of the book read, keep none."""
        from aligner.jobs.book.as_result import as_result  # it imports PyTorch, which building again does not need

        added = dict(zip(self.new, narrations, strict=True))
        if not any(one.claims for one in (*narrations, *(one.reading.narration for one in self.kept if one.file))):
            return
        for one in self.kept:
            if one.successor in added and _is_same_reading(one.result, added[one.successor], self._script):
                _log.warning("%s: it has changed, but is the same reading, so %s is kept", one.successor, one.path)
                del added[one.successor]
                one.file = one.successor
        run = 1 + max((one.run for one in self.kept), default=0)
        replaced = {
            one.successor: one.path
            for one in self.kept
            if one.successor in added and _is_same_passage(one.reading.narration, added[one.successor])
        }
        self.kept = [one for one in self.kept if one.path not in replaced.values()]
        chosen = with_best_takes(list(added.values()), self._script)
        read = {claim.sentence for one in (*chosen, *(x.reading.narration for x in self.kept)) for claim in one.claims}
        for file, narration in zip(added, chosen, strict=True):
            path = replaced.get(file) or self._free_path(file)
            identified(replace(as_result(narration, self._script, read, run), audio=file)).save(path)
            self.kept.append(self._opened(path, Alignment.load(path), file))

    def note_places(self) -> None:
        """Tell each result where its recording is now, if the editor would no longer find that."""
        for one in self.kept:
            if one.file and not _is_found(one.result):
                latest = Alignment.load(one.path)  # the editor may have saved it while the model ran
                identified(replace(latest, audio=one.file)).save(one.path)

    def _stored(self) -> Iterator[tuple[Path, Alignment]]:
        """A damaged result is refused, since it may hold corrections. Other files are not ours."""
        for path in filter(looks_like_result, sorted(self._folder.glob("[!.]*.json"))):
            if ((result := Alignment.load(path)).source or {}).get("format") == "epub":
                yield path, result

    def _opened(self, path: Path, result: Alignment, file: str | None) -> Kept:
        reading = from_result(result, self._script)
        if file and reading.share_found < 0.5:
            cause = "it was made from another book, or its text has changed too much there"
            raise OutputError(f"{path}: {cause}; move it away to have its recording followed again")
        return Kept(path, result, reading, file)

    def _free_path(self, file: str) -> Path:
        stem = Path(file).stem.lstrip(".") or "audio"
        paths = (self._folder / f"{stem}{f'~{n}' if n > 1 else ''}.json" for n in count(1))
        return next(path for path in paths if not os.path.lexists(path) or _is_empty(path))


def _is_empty(path: Path) -> bool:
    """Whether a file has lost its content, as on a full disk. With no word of it, the book would lack a chapter."""
    return path.is_file() and not path.stat().st_size


def _corrected_one(results: list[tuple[Path, Alignment]]) -> tuple[Path, Alignment]:
    """Choose among the results of one recording, such as ours and a corrected one that was downloaded beside it."""
    corrected = [pair for pair in results if has_edits(pair[1])] if len(results) > 1 else []
    if other := next((path for path, result in corrected if result != corrected[0][1]), None):
        raise OutputError(f"{corrected[0][0]}: {other} is of the same recording, and both have edits; move one away")
    return (corrected or results)[0]


def _is_found(result: Alignment) -> bool:
    with suppress(AudioError):
        return bool(find_recording(result))
    return False


def _place_of(result: Alignment) -> str | None:
    """Find a result's recording, or else the file that is in its place."""
    place = find_recording(result) if _is_found(result) else next(places_of(result, near_us=False), None)
    if not place:
        return None
    real, here = Path(place).resolve(), Path.cwd().resolve()
    return str(real.relative_to(here) if real.is_relative_to(here) else real)


def _successor(result: Alignment, new: list[str]) -> str | None:
    """Find the new file that is in the place of the result's recording, or that alone has its name."""
    place = _place_of(result)
    in_place = [file for file in new if place and os.path.samefile(file, place)]
    named = in_place or [file for file in new if Path(file).stem == Path(name_of(result.audio or "")).stem]
    return named[0] if len(named) == 1 else None


def _is_same_passage(old: Narration, new: Narration) -> bool:
    """Whether a file reads some of what its predecessor did, if that read anything. Else it only has the same name."""
    return not old.claims or not {claim.sentence for claim in old.claims}.isdisjoint(one.sentence for one in new.claims)


def _is_same_reading(result: Alignment, narration: Narration, script: Script) -> bool:
    """Whether a file differs from a result's recording only in such things as its tags, its level or its codec."""
    starts = defaultdict[str, list[float]](list)
    for claim in narration.claims:
        text = script.text(claim.sentence)
        for first, after, start, _ in claim.words.tolist():
            starts[letters_of(text[int(first) : int(after)])].append(start)
    timed = [word for word in result.words if word.start is not None]
    are_near = [
        bool(np.isclose(starts[letters_of(word.text)], word.start or 0, rtol=0, atol=_SAME_S).any())
        for word in [word for word in timed if not word.edited] or timed
    ]
    return abs(result.duration - narration.duration_s) <= _SAME_S and sum(are_near) >= _SAME_SHARE * len(are_near)
