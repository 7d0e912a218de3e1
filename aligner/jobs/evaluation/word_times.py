"""Any aligner's word times, read from its files and held against references."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aligner.errors import TranscriptError
from aligner.formats.asr.segments import Piece
from aligner.formats.read import read_text
from aligner.formats.tables.headless_reader import ctm_words
from aligner.formats.tiers.choose import choose_tiers
from aligner.formats.tiers.textgrid_reader import TextGrid, is_textgrid, parse_textgrid
from aligner.jobs.evaluation.references import TimedWord, read_timed_words
from aligner.jobs.evaluation.score import Comparison, compare, reference_stem
from aligner.result import Alignment, Word

_SUFFIXES = (".json", ".whisper.json", ".TextGrid", ".textgrid", ".words.tsv", ".tsv", ".csv", ".ctm")  # best first


def paired_files(references: Path, results: Path) -> dict[str, tuple[Path, Path]]:
    """Pair two files, or in two folders each `x.words.tsv` or `x.TextGrid` with the result named `x`."""
    named = {reference_stem(references) or references.stem: references}
    if references.is_dir():
        paths = sorted(references.rglob("*"))
        if references.resolve() in (inner := results.resolve()).parents:  # its TextGrids are no references
            paths = [path for path in paths if inner not in path.parent.resolve().joinpath(path.name).parents]
        found = ((path, reference_stem(path)) for path in paths)
        named = {path.relative_to(references).with_name(stem).as_posix(): path for path, stem in found if stem}
        if not named:
            raise TranscriptError(f"{references}: it has no .words.tsv or .TextGrid files")
        if not results.is_dir():
            raise TranscriptError(f"{results}: no such folder of results")
    return {name: (path, _find(results, name, path) if results.is_dir() else results) for name, path in named.items()}


def score_files(references: Path, results: Path, tier: str | None = None) -> dict[str, Comparison]:
    pairs = paired_files(references, results).items()
    return {name: compare(read_timed_words(wanted, tier=tier), _read(found, tier)) for name, (wanted, found) in pairs}


def _find(folder: Path, name: str, reference: Path) -> Path:
    for path in (folder / f"{name}{suffix}" for suffix in _SUFFIXES):
        if os.path.isfile(path) and not path.samefile(reference):
            return path
    raise TranscriptError(f"{folder}: it has no result for {reference}, such as {name}.json or {name}.TextGrid")


def _read(path: Path, tier: str | None) -> Alignment:
    """Read a result to score. Of another program's, only the words and their times are filled in."""
    name = str(path)
    text = read_text(name)
    words: list[TimedWord]
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json":
        if not (words := list(_json_words(text))):
            if '"format_version"' not in text:
                raise TranscriptError(f"{name}: this JSON has no word times")
            return Alignment.load(path)
    elif is_textgrid(text):
        grid = parse_textgrid(text, name)
        words = list(choose_tiers(grid.tiers, name, _word_tier(grid, tier), words=True)[0].spoken)
    elif path.suffix.lower() == ".ctm":
        words = list(ctm_words(text, name))
    else:
        words = read_timed_words(path)
    timed = tuple(Word(word, start, end, None, "aligned", 0, 0) for start, end, word in words)
    return Alignment(name, "", 0.0, "", {}, "", timed, ())


def _word_tier(grid: TextGrid, wanted: str | None) -> str | None:
    """Choose the tier to score. A TextGrid of ours may hold the reference's own tiers too, so ours comes first."""
    names = [tier.name for tier in grid.tiers]
    ours = [name for name in names if name.startswith("aligned words") or (name == "words" and "lines" in names)]
    if ours:
        return ours[-1]
    return wanted if wanted in names or (wanted or "").isdecimal() else None


def _json_words(text: str) -> Iterator[TimedWord]:
    """Yield the words in the segments of Whisper and its relatives, or in the chunks of transformers."""
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        return
    words = [word for segment in _objects(stored, "segments") for word in _objects(segment, "words")]
    if not words and '"format_version"' not in text:  # OpenAI's API has them at the top
        words = _objects(stored, "words")
    words += [word for chunk in _objects(stored, "chunks") for word in _objects(chunk, "words") or [chunk]]
    for word in words:
        pair = word.get("timestamp")
        start, end = pair if isinstance(pair, list) and len(pair) == 2 else (word.get("start"), word.get("end"))
        typed = word.get("word", word.get("text"))
        piece = Piece.of(str(typed) if isinstance(typed, str | int) else "", start, end)
        yield (None, None, piece.text) if None in (piece.start, piece.end) else (piece.start, piece.end, piece.text)


def _objects(record: Any, key: str) -> list[dict[str, Any]]:
    items = record.get(key) if isinstance(record, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
