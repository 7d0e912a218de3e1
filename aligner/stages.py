"""The pipeline's stages. Each takes several recordings at once, so that their windows share batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aligner.audio.windows import LONGEST, RATE
from aligner.dealing.deal import EXACT, FILLER, Dealer, Entry
from aligner.dealing.review import Hand, soundless, stretched, without_inventions
from aligner.dealing.segments import hear_segments
from aligner.dealing.trial import Trials
from aligner.dealing.words import Hearing, Text, invented
from aligner.errors import AlignerError
from aligner.job import Job
from aligner.model.batching import batch_size, batched
from aligner.model.listen import Heard, glance, listen
from aligner.model.load import Model
from aligner.model.script import MAX_TOKENS, n_fitting
from aligner.model.shelf import Shelf
from aligner.model.window import FRAME_S, Window, frames_of, memory_of
from aligner.progress import bar, track
from aligner.text.language import choose_language
from aligner.text.words import Spelling
from aligner.timing.timer import CalibratedTimer, Passage, Timer

_GLANCES = 4  # windows that vote on the language
_SURE_ENOUGH = 0.5  # the confidence of every word in a clip that needs no first pass
_FEWEST_WORDS = 3  # with fewer, a wrong word has no neighbours to give it away
_SKIPPED_S = 0.8  # of speech with no word on it: the first pass skipped something
_SHORTEST_PART = 50  # frames


@dataclass(frozen=True)
class Stages:
    listener: Model
    timer: Timer
    progress: bool

    def cut(self, jobs: Sequence[Job], shelf: Shelf) -> list[Job]:
        """The last stage in which an input can fail. Such a job keeps its error, and the others are returned."""
        models, most = (self.listener, self.timer.model), batch_size(self.listener) * LONGEST
        held: list[tuple[Job, tuple[int, np.ndarray]]] = []

        def make_windows() -> None:
            made = batched(lambda some: Window.all_of([part for _, part in some], models, shelf), held, len(held))
            for (job, _), window in made:
                job.windows.append(window)
            held.clear()

        longest = 0
        for job, part in self._parts(jobs):
            if (len(held) + 1) * (longest := max(longest, len(part[1]))) > most:
                make_windows()
            held.append((job, part))
        make_windows()
        for job in jobs:
            if job.segments and not job.error:
                hear_segments(job.segments, job.windows)
        return [job for job in jobs if not job.error]

    def _parts(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, tuple[int, np.ndarray]]]:
        total_s = sum(job.recording.duration_hint or 0 for job in jobs)
        with bar("Reading", total_s, self.progress) as shown:
            for job in jobs:
                try:
                    job.text = job.typed
                    job.language = self.listener.vocabulary.own_code(job.given_language or "en", self.listener.name)
                    for part in job.take_samples():
                        yield job, part
                        shown.update(min(len(part[1]) / RATE, total_s - shown.n))
                except AlignerError as error:
                    job.error = error

    def try_without_listening(self, jobs: Sequence[Job]) -> list[Job]:
        """Finishes the short clips that plainly say their text, and returns the other jobs."""
        clips = sorted(filter(self._is_plain_clip, jobs), key=lambda job: job.windows[0].n_frames)
        self.encode(clips, short=True)
        self.find_languages(clips, short=True)
        for job in clips:
            assert job.typed
            job.hands = [Hand(job.windows[0], [Entry(i, s, EXACT) for i, s in enumerate(job.typed.spellings)], None)]
        self.time(clips, short=True)
        done = {job for job in clips if _is_beyond_doubt(job.hands[0])}
        return [job for job in jobs if job not in done]

    def encode(self, jobs: Sequence[Job], short: bool = False) -> None:
        model = self.timer.model
        new = [window for job in jobs for window in job.windows if (model, short) not in window.encodings]
        found = batched(
            lambda batch: self.timer.find_speech(batch, short), new, batch_size(model, frames_of(new, short))
        )
        for window, speech in track(found, "Encoding", self.progress, len(new)):
            window.speech = speech

    def find_languages(self, jobs: Sequence[Job], short: bool = False) -> None:
        model = self.timer.model if short else self.listener
        voters = []
        for job in jobs:
            if not job.given_language and self.listener.vocabulary.multilingual:
                voters += [(job, window) for window in _most_spoken(job.windows)]
        votes: dict[Job, list[tuple[np.ndarray, float]]] = {}
        seen = batched(
            lambda some: glance(model, memory_of(model, [w for _, w in some], short)),
            voters,
            batch_size(model, frames_of((w for _, w in voters), short)),
        )
        for (job, window), (log_probs, no_speech) in seen:
            spoken = 1.0 if window.speech_s is None else min(1.0, 0.05 + window.speech_s / 4)
            votes.setdefault(job, []).append((log_probs, spoken * (1 - no_speech)))
        for job, cast in votes.items():
            rows, weights = map(np.array, zip(*cast, strict=True))
            text = job.typed.transcript.text if job.typed else None
            job.language = choose_language(list(model.vocabulary.languages), rows, weights, text)

    def listen(self, jobs: Sequence[Job]) -> None:
        new = [(job.language, window) for job in jobs for window in job.windows if window.heard is None]
        new.sort(key=lambda pair: pair[1].n_frames)

        def hear(batch: Sequence[tuple[str, Window]]) -> list[Heard]:
            languages, windows = zip(*batch, strict=True)
            return listen(self.listener, memory_of(self.listener, windows), languages)

        found = batched(hear, new, batch_size(self.listener, stepwise=True))
        for (_, window), heard in track(found, "Listening", self.progress, len(new)):
            window.heard = heard

    def deal(self, jobs: Sequence[Job], trials: Trials) -> None:
        dealers = {}
        for job in jobs:
            hearing = Hearing.of(job.windows)
            job.text = job.typed or Text.of(hearing.as_transcript())
            dealers[job] = Dealer(job.text, job.language, job.windows, hearing, job.struck)
        trials.hold(pair for dealer in dealers.values() for pair in dealer.wanted())
        for job, dealer in dealers.items():
            job.hands = [Hand(w, entries, None) for w, entries in zip(job.windows, dealer.hands(trials), strict=True)]

    def split_crowded(self, job: Job) -> bool:
        """Halves each window that holds more tokens than Whisper can read. Says whether there was one."""
        cuts = {}
        for hand in job.hands:
            window = hand.window
            overflowed = window.heard and window.heard.overflowed and not invented(window)
            if (overflowed or len(self._fitting(hand)) < len(hand.entries)) and window.n_frames >= 3 * _SHORTEST_PART:
                cuts[window] = (window.n_frames // 3, 2 * window.n_frames // 3)
        return _split(job, cuts)

    def time(self, jobs: Sequence[Job], short: bool = False) -> None:
        """Times the windows whose words have changed."""
        passages = {}
        for job in jobs:
            job.hands = [Hand(hand.window, self._fitting(hand), None) for hand in job.hands]
            passages[job] = [
                Passage(h.window, job.language, tuple(e.spelling for e in h.entries), short) for h in job.hands
            ]
        new = [(job, p) for job in jobs for p in passages[job] if p.words and p not in job.timed]
        keep = any(job.keep_scores for job in jobs)
        size = batch_size(self.timer.model, frames_of((p.window for _, p in new), short))
        # One at a time, the longest goes first: ever larger tables would never fit the holes that earlier ones leave.
        new.sort(key=lambda pair: pair[1].window.n_frames, reverse=size == 1)
        found = batched(lambda some: self.timer.time([p for _, p in some], keep), new, size)
        for (job, passage), timed in track(found, "Timing", self.progress, len(new)):
            job.timed[passage] = timed
        for job in jobs:
            pairs = zip(job.hands, passages[job], strict=True)
            job.hands = [stretched(Hand(hand.window, hand.entries, job.timed.get(passage))) for hand, passage in pairs]

    def split_at_skipped_speech(self, job: Job) -> bool:
        """Whisper skips sentences, but seldom the one that a window starts with. Says whether it cut any window."""
        cuts = {}
        for hand in job.hands:
            edges = [edge for stretch in hand.uncovered(_SKIPPED_S) for edge in zip(stretch, (-15, -2), strict=True)]
            for edge_s, lead in edges:
                first = round(edge_s / FRAME_S) + lead
                if _SHORTEST_PART <= first < hand.window.n_frames - _SHORTEST_PART:
                    cuts[hand.window] = (first, first + 17)
                    break
        return _split(job, cuts)

    def forget_inventions(self, job: Job) -> bool:
        """Says whether any window had heard words that are not in its sound."""
        mended = {hand.window: heard for hand in job.hands if (heard := without_inventions(hand))}
        for window, heard in mended.items():
            window.heard = heard
        return bool(mended)

    def strike_soundless(self, job: Job) -> bool:
        """Says whether any timed word turned out not to be spoken."""
        struck = set().union(*map(soundless, job.hands)) - {FILLER}
        job.struck |= struck
        return bool(struck) and job.typed is not None

    def _is_plain_clip(self, job: Job) -> bool:
        if not (isinstance(self.timer, CalibratedTimer) and job.typed and len(job.windows) == 1):
            return False
        words = job.typed.spellings
        if not _FEWEST_WORDS <= len(words) <= MAX_TOKENS or any(word.note for word in job.typed.words):
            return False
        return self._n_fitting(job.windows[0], words) == len(words)

    def _n_fitting(self, window: Window, words: Iterable[Spelling]) -> int:
        return n_fitting(self.timer.model.vocabulary, words, int(window.duration_s / FRAME_S))

    def _fitting(self, hand: Hand) -> Sequence[Entry]:
        return hand.entries[: self._n_fitting(hand.window, (entry.spelling for entry in hand.entries))]


def _is_beyond_doubt(hand: Hand) -> bool:
    return bool(hand.timed and hand.timed.confidence.min() > _SURE_ENOUGH and not hand.uncovered(0.2))


def _most_spoken(windows: Sequence[Window]) -> list[Window]:
    """The window with the most speech from each part of the recording, so that an introduction cannot decide."""
    n = min(_GLANCES, len(windows))
    parts = [windows[i * len(windows) // n : (i + 1) * len(windows) // n] for i in range(n)]
    return [max(reversed(part), key=lambda window: window.speech_s or 0) for part in parts]


def _split(job: Job, cuts: dict[Window, tuple[int, int]]) -> bool:
    job.windows = [part for w in job.windows for part in (w.split(*cuts[w]) if w in cuts else [w])]
    return bool(cuts)
