"""The pipeline's stages. Each takes several recordings at once, so that their windows share batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import torch

from aligner.audio.bulk import scan
from aligner.audio.windows import LONGEST, RATE
from aligner.dealing.deal import EXACT, FILLER, Dealer, Entry
from aligner.dealing.review import Hand, soundless, stretched, without_inventions
from aligner.dealing.segments import hear_segments
from aligner.dealing.trial import Trials
from aligner.dealing.words import Hearing, Text, invented
from aligner.errors import AlignerError
from aligner.job import Job
from aligner.model.batching import batch_size, batched, in_batches
from aligner.model.draft import Draft
from aligner.model.listen import Heard, glance, listen
from aligner.model.load import Model
from aligner.model.script import MAX_TOKENS, n_fitting
from aligner.model.shelf import Shelf
from aligner.model.window import FRAME_S, Window, encode_once, frames_of, memory_of
from aligner.runtime.progress import bar, track
from aligner.text.language import choose_languages
from aligner.text.words import Spelling
from aligner.timing.timer import CalibratedTimer, Passage, Timer

_GLANCES = 4  # windows that vote on the language
_SURE_ENOUGH = 0.5  # the confidence of every word in a clip that needs no first pass
_FEWEST_WORDS = 3  # with fewer, a wrong word has no neighbours to give it away
_SKIPPED_S = 0.8  # of speech with no word on it: the first pass skipped something
_READ_AT_ONCE = 512  # clips
_SPELT_AHEAD = 20_000  # words: two hours' worth, and not a whole book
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

        scan([array for job in jobs if (array := job.recording.held)])
        longest = 0
        for job, part in self._parts(jobs):
            if (len(held) + 1) * (longest := max(longest, len(part[1]))) > most:
                make_windows()
                longest = len(part[1])
            held.append((job, part))
        make_windows()
        for job in jobs:
            if job.segments and not job.error:
                hear_segments(job.segments, job.windows)
        return [job for job in jobs if not job.error]

    def _parts(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, tuple[int, np.ndarray]]]:
        total_s = sum(job.recording.duration_hint or 0 for job in jobs)
        with bar("Reading", total_s, self.progress) as shown:
            for job in sorted(jobs, key=lambda job: -(job.recording.duration_hint or 0)):  # like lengths share batches
                try:
                    job.language = self.listener.vocabulary.own_code(job.given_language or "en", self.listener.name)
                    for part in job.take_samples():
                        yield job, part
                        shown.update(min(len(part[1]) / RATE, total_s - shown.n))
                except AlignerError as error:
                    job.error = error

    def try_without_listening(self, jobs: Sequence[Job]) -> list[Job]:
        """Finishes the short clips that plainly say their text, and returns the other jobs."""
        if not isinstance(self.timer, CalibratedTimer):
            return list(jobs)
        single = sorted((job for job in jobs if len(job.windows) == 1), key=lambda job: -job.windows[0].n_frames)
        clips = []
        for first in range(0, len(single), _READ_AT_ONCE):  # a GPU encodes these while Python reads the next ones' text
            clips += (some := list(filter(self._deal_plain_clip, single[first : first + _READ_AT_ONCE])))
            self._encode(some, short=True)
        self.find_speech([job.windows[0] for job in clips], short=True)
        self.find_languages(clips, short=True)
        self.time(clips, short=True)
        done = {job for job in clips if _is_beyond_doubt(job.hands[0])}
        return [job for job in jobs if job not in done]

    def encode(self, jobs: Sequence[Job]) -> None:
        new = self._encode(jobs)
        for job in jobs:  # while a GPU is busy
            if not job.text and (text := job.read_words()):
                n_fitting(self.timer.model.vocabulary, text.spellings[:_SPELT_AHEAD], 0)
        self.find_speech(new)

    def find_speech(self, windows: Sequence[Window], short: bool = False) -> None:
        size = batch_size(self.timer.model, frames_of(windows, short))
        for window, speech in batched(lambda some: self.timer.find_speech(some, short), windows, size):
            window.speech = speech

    def find_languages(self, jobs: Sequence[Job], short: bool = False) -> None:
        model, jobs = self.timer.model if short else self.listener, [job for job in jobs if not job.given_language]
        if not (jobs and self.listener.vocabulary.multilingual):
            return
        voters = [_most_spoken(job.windows) for job in jobs]
        windows, counts = list(chain.from_iterable(voters)), [len(some) for some in voters]
        size = batch_size(model, frames_of(windows, short))
        seen = list(in_batches(lambda some: glance(model, memory_of(model, some, short)), windows, size))
        spoken = np.array([1.0 if (s := window.speech_s) is None else min(1.0, 0.05 + s / 4) for window in windows])
        log_probs = torch.cat([found for _, found in seen]).cpu().numpy()
        weights = spoken * -np.expm1(log_probs[:, -1])
        texts = [job.transcript.text if job.transcript else None for job in jobs]
        chosen = choose_languages(list(model.vocabulary.languages), log_probs[:, :-1], weights, counts, texts)
        for job, language in zip(jobs, chosen, strict=True):
            job.language = language

    def listen(self, jobs: Sequence[Job]) -> None:
        new = [(job.language, window) for job in jobs for window in job.windows if window.heard is None]
        new.sort(key=lambda pair: pair[1].n_frames)
        typed = [word for job in jobs if new and (text := job.read_words()) for word in text.spellings]
        draft = Draft.of(self.listener.vocabulary, typed) if typed else None

        def hear(batch: Sequence[tuple[str, Window]]) -> list[Heard]:
            languages, windows = zip(*batch, strict=True)
            return listen(self.listener, memory_of(self.listener, windows), languages, draft)

        found = batched(hear, new, batch_size(self.listener, stepwise=True))
        for (_, window), heard in track(found, "Listening", self.progress, len(new)):
            window.heard = heard

    def deal(self, jobs: Sequence[Job], trials: Trials) -> None:
        dealers = {}
        for job in jobs:
            hearing = Hearing.of(job.windows)
            job.text = job.read_words() or Text.of(hearing.as_transcript())
            dealers[job] = Dealer(job.text, job.language, job.windows, hearing, job.struck)
        trials.hold(pair for dealer in dealers.values() for pair in dealer.wanted())
        for job, dealer in dealers.items():
            job.hands = [Hand(w, entries, None) for w, entries in zip(job.windows, dealer.hands(trials), strict=True)]

    def split_crowded(self, job: Job, may_split: bool) -> bool:
        """Halves each window that holds more tokens than Whisper can read, and says whether there was one.

        A window that cannot be halved keeps the words that fit.
        """
        cuts = {}
        for i, hand in enumerate(job.hands):
            window, n_kept = hand.window, self._n_fitting(hand.window, hand.spellings)
            overflowed = window.heard and window.heard.overflowed and not invented(window)
            if may_split and (overflowed or n_kept < len(hand.entries)) and window.n_frames >= 3 * _SHORTEST_PART:
                cuts[window] = (window.n_frames // 3, 2 * window.n_frames // 3)
            job.hands[i] = Hand(window, hand.entries[:n_kept], None)
        return _split(job, cuts)

    def time(self, jobs: Sequence[Job], short: bool = False) -> None:
        """Times the windows whose words have changed."""
        passages = [(job, Passage(h.window, job.language, h.spellings, short)) for job in jobs for h in job.hands]
        new = [
            (job, p) for job, p in passages if p.words and (p.window not in job.timed or job.timed[p.window][0] != p)
        ]
        keep = any(job.keep_scores for job in jobs)
        size = batch_size(self.timer.model, frames_of((p.window for _, p in new), short))
        # The longest goes first: ever larger tables would never fit the holes that earlier ones leave.
        new.sort(key=lambda pair: -pair[1].window.n_frames)
        found = batched(lambda some: self.timer.time([p for _, p in some], keep), new, size)
        for (job, passage), timed in track(found, "Timing", self.progress, len(new)):
            job.timed[passage.window] = passage, timed
        for job in jobs:
            job.hands = [stretched(Hand(w, own, job.timed[w][1] if own else None)) for w, own, _ in job.hands]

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
        return bool(struck) and job.transcript is not None

    def _encode(self, jobs: Sequence[Job], short: bool = False) -> list[Window]:
        """Returns the windows that are new."""
        model = self.timer.model
        new = [window for job in jobs for window in job.windows if (model, short) not in window.encodings]
        return list(track(encode_once(model, new, short), "Encoding", self.progress, len(new)))

    def _deal_plain_clip(self, job: Job) -> bool:
        """Gives a clip's one window all its words, if they are plain ones and fit."""
        text, window = job.read_words(), job.windows[0]
        if not text or text.notes or not _FEWEST_WORDS <= (n_words := len(text.spellings)) <= MAX_TOKENS:
            return False
        job.hands = [Hand(window, list(map(Entry, range(n_words), text.spellings, repeat(EXACT))), None)]
        return self._n_fitting(window, text.spellings) == n_words

    def _n_fitting(self, window: Window, words: Iterable[Spelling]) -> int:
        return n_fitting(self.timer.model.vocabulary, words, int(window.duration_s / FRAME_S))


def _is_beyond_doubt(hand: Hand) -> bool:
    return bool(hand.timed and min(hand.timed.confidence.tolist()) > _SURE_ENOUGH and not hand.uncovered(0.2))


def _most_spoken(windows: Sequence[Window]) -> Sequence[Window]:
    """The window with the most speech from each part of the recording, so that an introduction cannot decide."""
    if len(windows) <= _GLANCES:
        return windows
    parts = [windows[i * len(windows) // _GLANCES : (i + 1) * len(windows) // _GLANCES] for i in range(_GLANCES)]
    return [max(reversed(part), key=lambda window: window.speech_s or 0) for part in parts]


def _split(job: Job, cuts: dict[Window, tuple[int, int]]) -> bool:
    job.windows = [part for w in job.windows for part in (w.split(*cuts[w]) if w in cuts else [w])]
    return bool(cuts)
