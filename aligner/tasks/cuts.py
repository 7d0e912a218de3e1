"""Put word times and speakers on lhotse's cuts. The library reads their sound, so mixed and perturbed cuts work too."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, tee
from typing import Any

from lhotse import CutSet, SupervisionSegment, fastcopy
from lhotse.audio.utils import AudioLoadingError, DurationMismatchError
from lhotse.supervision import AlignmentItem

from aligner.engine.model.vocabulary import language_code
from aligner.engine.request import Outcome
from aligner.errors import AlignerError, AudioError, ModelError
from aligner.formats.results.lhotse import alignment_of
from aligner.formats.results.training import is_fit_to_train_on
from aligner.result import Alignment, Word
from aligner.tasks.many import AlignAll
from aligner.text.transcript import Transcript

_log = logging.getLogger("aligner")


def align_cuts(cuts: Iterable[Any], align_all: AlignAll, language: str | None) -> CutSet:
    """Give copies of the cuts. A supervision that cannot be aligned says why, and the others go on."""
    cuts, ahead = tee(cuts)
    outcomes = align_all(_item(cut, own, language) for cut in ahead for own in _parts(cut))

    def aligned(cut: Any) -> Any:
        if not hasattr(cut, "tracks"):
            made = [one for own in _parts(cut) for one in _supervisions(own, next(outcomes), cut.start)]
            return fastcopy(cut, supervisions=made)
        # A mix has no supervisions of its own, so its first track takes them. Words count from the mix's start.
        made = [one for own in _parts(cut) for one in _supervisions(own, next(outcomes), 0.0)]
        bare = cut.drop_supervisions()
        first = next(track for track in bare.tracks if hasattr(track.cut, "recording"))
        first.cut = fastcopy(first.cut, supervisions=[one.with_offset(-first.offset) for one in made])
        return bare

    return CutSet.from_cuts([aligned(cut) if _parts(cut) else cut for cut in cuts])


def _parts(cut: Any) -> list[SupervisionSegment]:
    """Give a cut's supervisions, or else one with no text for all of it. Padding has none."""
    if cut.supervisions or type(cut).__name__ == "PaddingCut":
        return list(cut.supervisions)
    return [
        SupervisionSegment(cut.id, getattr(cut, "recording_id", cut.id), 0.0, cut.duration, getattr(cut, "channel", 0))
    ]


def _item(cut: Any, own: SupervisionSegment, language: str | None) -> dict[str, Any]:
    if own.language and not language:
        with suppress(ModelError):
            language = language_code(own.language)
    text = Transcript.plain(own.text, own.id) if own.text and own.text.strip() else None
    return {"audio": _Sound(cut, own), "transcript": text, "language": language}


class _Sound:
    """A supervision's sound, in the shape of a decoder, so that a failure to read it is its item's error."""

    def __init__(self, cut: Any, own: SupervisionSegment) -> None:
        self._cut, self._own = cut, own

    def get_all_samples(self) -> "_Sound":
        cut, own = self._cut, self._own
        if not cut.has_recording:
            raise AudioError(f"the cut {cut.id}: it has no recording")
        try:
            if hasattr(cut, "tracks"):
                self.data = cut.truncate(offset=max(own.start, 0.0), duration=own.duration).load_audio()
            else:  # from the recording, since a supervision may reach beyond its cut
                self.data = cut.recording.load_audio(own.channel, cut.start + own.start, own.duration)
        except (AudioLoadingError, DurationMismatchError, AssertionError, OSError, ValueError, RuntimeError) as error:
            raise AudioError(f"the cut {cut.id}: {str(error).strip().splitlines()[0]}") from error
        self.sample_rate = cut.sampling_rate
        return self


def _supervisions(own: SupervisionSegment, outcome: Outcome, origin_s: float) -> Iterator[SupervisionSegment]:
    """Yield the supervision with its words, or if it has several speakers, one for each turn."""
    if isinstance(outcome, AlignerError):
        _log.warning("%s: %s", own.id, outcome)
        yield fastcopy(own, custom=(own.custom or {}) | {"verdict": "failed", "keep": False, "error": str(outcome)})
        return
    judged = {"verdict": outcome.verdict, "keep": is_fit_to_train_on(outcome)}
    own = fastcopy(own, custom=(own.custom or {}) | judged, language=own.language or outcome.language)
    turns = _turns(outcome)
    if len({turn[0].speaker for turn in turns}) < 2:
        speaker = own.speaker or (turns[0][0].speaker if turns else None)
        tiers = (own.alignment or {}) | _tiers(outcome.words, origin_s + own.start)
        yield fastcopy(own, text=own.text or outcome.text, speaker=speaker, alignment=tiers)
        return
    for number, words in enumerate(turns, 1):
        times = [at for word in words for at in (word.start, word.end) if at is not None]
        yield fastcopy(
            own,
            id=f"{own.id}-{number}",
            start=round(own.start + min(times), 8),
            duration=round(max(times) - min(times), 8),
            text=" ".join(outcome.text[words[0].char_start : words[-1].char_end].split()),
            speaker=words[0].speaker,
            alignment=_tiers(words, origin_s + own.start),
        )


def _turns(result: Alignment) -> list[list[Word]]:
    """Group the words by speaker. A turn of which nothing is spoken has no place in time, and is left out."""
    spoken = (word for word in result.words if word.status != "note")
    turns = (list(words) for _, words in groupby(spoken, lambda word: word.speaker))
    return [words for words in turns if any(word.start is not None for word in words)]


def _tiers(words: Iterable[Word], offset_s: float) -> dict[str, list[AlignmentItem]]:
    return {name: [AlignmentItem(*row) for row in rows] for name, rows in alignment_of(words, offset_s).items()}
