"""Calibrate from a folder of recordings, timed or not."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from aligner.api import Aligner
from aligner.audio.read import open_audio
from aligner.audio.windows import LONGEST, RATE
from aligner.base.progress import track
from aligner.corpus.folder import AUDIO_SUFFIXES
from aligner.engine.mel import log_mels
from aligner.engine.model.forward import encode, project_memory
from aligner.engine.model.language import language_log_probs
from aligner.engine.model.load import Model, load_model, pick_device
from aligner.engine.model.padding import Padding
from aligner.engine.model.vocabulary import language_code
from aligner.engine.networks.calibration import Calibration
from aligner.engine.networks.phone_features import is_phone
from aligner.errors import AlignerError, AudioError, TranscriptError
from aligner.jobs.evaluation.labels import phones_beside
from aligner.jobs.evaluation.references import TimedWord, read_timed_words
from aligner.jobs.evaluation.score import reference_stem
from aligner.jobs.training.calibrate import Effort, calibrate
from aligner.jobs.training.clips import Clip
from aligner.result import Alignment
from aligner.text.language import choose_languages

_log = logging.getLogger("aligner")
_FEWEST_WORDS, _FEWEST_PHONES = 100, 300
_ENOUGH_S, _ENOUGH_PHONES_S = 4 * 3600, 3600
_USES = 8  # of each clip, at most


def calibrate_folder(
    folder: Path,
    name: str,
    model_name: str,
    language: str | None,
    tier: str | None,
    *,
    device: str,
    precision: str,
    calibration: str | None,
    adapter: str | None,
) -> Calibration:
    language = language and language_code(language)
    timed, untimed = _recordings(folder)
    model = load_model(model_name, pick_device(device), precision, adapter)
    language = language and model.vocabulary.own_code(language, model_name)
    clips = _enough(_timed_clips(track(timed, "Reading", len(timed)), model, language, tier), _ENOUGH_S)
    if untimed:
        own: dict[str, Any] = {"model": model_name, "adapter": adapter, "calibration": calibration}
        labeller = Aligner(**own if calibration else {}, device=device, precision=precision)
        labelled = _labelled_clips(untimed, labeller, model, language)
        # Where the user has times of their own, results follow those.
        clips += [replace(clip, style=int(bool(clips))) for clip in _enough(labelled, _ENOUGH_S)]

    n_words, hours = sum(len(clip.words) for clip in clips), sum(clip.duration_s for clip in clips) / 3600
    if n_words < _FEWEST_WORDS:
        raise TranscriptError(
            f"{folder}: {n_words} timed words are too few; it takes {_FEWEST_WORDS}, and thousands are best"
        )
    most = Effort()
    share = min(1.0, _USES * hours / most.hours)
    effort = Effort(share * most.hours, max(100, round(share**0.5 * most.steps)))
    fitted_on = f"{n_words:,} words in {60 * hours:.0f} min of audio" + (
        f", {len(untimed):,} of the recordings model-labelled" * bool(untimed)
    )
    phone_clips = _enough(_phone_clips(timed, tier), _ENOUGH_PHONES_S)
    if 0 < (n_phones := sum(len(clip.words) for clip in phone_clips)) < _FEWEST_PHONES:
        _log.warning(f"{folder}: {n_phones} timed phones are too few for a phone network; it takes {_FEWEST_PHONES}")
        phone_clips = []
    fitted_on += f", and {n_phones:,} phones" * bool(phone_clips)
    return calibrate(model, clips, name, fitted_on, effort, phone_clips)


def _recordings(folder: Path) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """Recordings with their times, and recordings with none, shuffled so that any first part is a fair sample."""
    if not folder.is_dir():
        raise AudioError(f"{folder}: no such folder")
    files = sorted(path for path in folder.rglob("*") if not path.name.startswith("."))
    times = {path.with_name(stem): path for path in files if (stem := reference_stem(path))}
    audio = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    if not audio:
        raise AudioError(f"{folder}: there are no recordings in it")
    audio = [audio[i] for i in np.random.default_rng(0).permutation(len(audio))]
    timed = [(path, times[path.with_suffix("")]) for path in audio if path.with_suffix("") in times]
    return timed, [path for path in audio if path.with_suffix("") not in times]


def _timed_clips(
    pairs: Iterable[tuple[Path, Path]], model: Model, language: str | None, tier: str | None
) -> Iterator[Clip]:
    for audio, table in pairs:
        clip = _clip(audio, [row for row in read_timed_words(table, tier=tier) if row[0] is not None], f"{table}: its")
        if pieces := list(clip.pieces(LONGEST / RATE)):
            spoken = language or _language(model, pieces[len(pieces) // 2], " ".join(clip.words))
            yield from (replace(piece, language=spoken) for piece in pieces)


def _phone_clips(pairs: Iterable[tuple[Path, Path]], tier: str | None) -> Iterator[Clip]:
    """Clips whose words are phones."""
    warned = False
    for audio, table in pairs:
        phones = phones_beside(table, tier)
        foreign = [text for *_, text in phones if not is_phone(text)]
        if len(foreign) <= len(phones) / 20 and phones:
            yield from _clip(audio, phones, f"{table}: its phones'").pieces(LONGEST / RATE)
        elif phones and not warned:
            _log.warning(
                f"{table}: its phones are left out, as are any like them: {foreign[0]!r} is not IPA, ARPAbet or X-SAMPA"
            )
            warned = True


def _clip(audio: Path, rows: Sequence[TimedWord], whose: str) -> Clip:
    samples, times = _samples(audio), np.array([row[:2] for row in rows], float).reshape(-1, 2)
    if (np.diff(times[:, 0]) < 0).any() or times.max(initial=0) > len(samples) / RATE + 0.5:
        raise TranscriptError(f"{whose} times must be seconds, in order, and inside {audio.name}")
    return Clip(samples, tuple(row[2] for row in rows), times.clip(0, len(samples) / RATE), "")


def _labelled_clips(paths: Sequence[Path], labeller: Aligner, model: Model, language: str | None) -> Iterator[Clip]:
    items = ((path, next(filter(Path.is_file, map(path.with_suffix, (".txt", ".lab"))), None)) for path in paths)
    results = labeller.align_many(items, on_error="yield", language=language)
    for path, result in track(zip(paths, results, strict=True), "Labelling", len(paths)):
        if isinstance(result, AlignerError):
            _log.warning(f"{result}; it is left out")
        elif result.verdict == "mismatch" or result.language not in model.vocabulary.languages:
            _log.warning(f"{path}: left out, since its transcript or its language does not fit")
        else:
            yield from _clean_stretches(result, _samples(path))


def _clean_stretches(result: Alignment, samples: np.ndarray) -> Iterator[Clip]:
    """The timed words, cut wherever there is speech that they leave out."""
    rows = [(w.start, w.end, w.text) for w in result.words if w.start is not None]
    rows += [(part.start, part.end, "") for part in result.untranscribed]
    rows.sort()
    whole = Clip(samples, tuple(row[2] for row in rows), np.array([row[:2] for row in rows]), result.language)
    for is_word, group in groupby(range(len(rows)), lambda i: bool(rows[i][2])):
        if is_word and (run := list(group)):
            yield from whole.part(run[0], run[-1] + 1).pieces(LONGEST / RATE)


def _language(model: Model, clip: Clip, text: str) -> str:
    if not model.vocabulary.multilingual:
        return "en"
    if model.vocabulary.tuned_language:
        return model.vocabulary.tuned_language
    encoded = encode(model, log_mels([clip.samples], model.dims.n_mels, model.device), Padding.CUT)
    log_probs = language_log_probs(model, project_memory(model, encoded))[:, :-1].cpu().numpy()
    return choose_languages(list(model.vocabulary.languages), log_probs, np.ones(1), [1], [text])[0]


def _samples(path: Path) -> np.ndarray:
    return np.concatenate(list(open_audio(path).blocks()))


def _enough(clips: Iterator[Clip], seconds: float) -> list[Clip]:
    taken = []
    for clip in clips:
        taken.append(clip)
        if (seconds := seconds - clip.duration_s) <= 0:
            break
    return taken
