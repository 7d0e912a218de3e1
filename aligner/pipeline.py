"""The stages in order. Each takes several recordings at once, so that their windows share batches."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from aligner.engine.matching.assign import assign_words, split_crowded
from aligner.engine.matching.doubt import doubtful_windows, settle_doubts
from aligner.engine.matching.emissions import read_sound
from aligner.engine.matching.fillers import with_fillers
from aligner.engine.matching.path import find_path, lay_out
from aligner.engine.matching.tracks import choose_sound
from aligner.engine.model.language import detect_languages
from aligner.engine.model.load import Model
from aligner.engine.model.padding import Padding
from aligner.engine.model.script import count_tokens
from aligner.engine.model.windows import Windows, cut_windows, encode_windows, with_replaced
from aligner.engine.phones.borrow import phone_network
from aligner.engine.phones.stage import time_phones
from aligner.engine.policy import Policy
from aligner.engine.request import Request
from aligner.engine.speakers.languages import with_line_languages
from aligner.engine.speakers.policy import forcing
from aligner.engine.speakers.run import may_be_conversation, with_conversations
from aligner.engine.store import TensorStore
from aligner.engine.timing.assemble import assemble, with_damage
from aligner.engine.timing.review import review, with_whole_sentences
from aligner.engine.timing.timer import CalibratedTimer, Timer, time_words
from aligner.engine.transcription.transcriber import Transcriber
from aligner.engine.words import Words
from aligner.errors import AlignerError
from aligner.result import Alignment
from aligner.text.transcript import Transcript


@dataclass(frozen=True)
class Pipeline:
    """`transcriber` is the timer's own model, unless that had no calibration and a smaller one times the words."""

    transcriber: Model
    timer: Timer
    made_with: dict[str, Any]
    progress: bool = False
    policy: Policy = field(default_factory=Policy)

    @torch.inference_mode()
    def run(self, items: Sequence[Request | AlignerError]) -> list[Alignment | AlignerError]:
        """A result or an error in each item's place. Only reading the audio can fail."""
        if len(items) > 1 and not self._can_share_batches():
            return [self.run([item])[0] for item in items]
        items = [self.choose_sound(item) if isinstance(item, Request) else item for item in items]
        if any(map(may_be_conversation, items)):
            outcomes = with_conversations(items, self._run_both, self.timer.threshold)
        else:
            outcomes = self._run(items)
        for place, (item, outcome) in enumerate(zip(items, outcomes, strict=True)):
            if isinstance(item, Request) and isinstance(outcome, Alignment):
                outcomes[place] = with_damage(outcome, item, self.timer.threshold)
        return outcomes

    def _can_share_batches(self) -> bool:
        """A CPU's bfloat16 and 8-bit products round by the batch's shape, enough to change a hard recording's words."""
        models = (self.transcriber, self.timer.model)
        return all(model.device.type != "cpu" or model.precision == "float32" for model in models)

    def choose_sound(self, request: Request) -> Request:
        """Settle the request's audio stream and mix, where its file leaves a choice."""
        return choose_sound(request, self.timer, self.policy, self._run)

    def _run_both(self, requests: Sequence[Request]) -> list[Alignment | AlignerError]:
        """A conversation's searches in short stretches are `forced`: all their words are placed."""
        free = iter(self._run([one for one in requests if not one.forced]))
        forced = iter(replace(self, policy=forcing(self.policy))._run([one for one in requests if one.forced]))
        return [next(forced if one.forced else free) for one in requests]

    def _run(self, items: Sequence[Request | AlignerError]) -> list[Alignment | AlignerError]:
        if not items:
            return []
        opened = [(place, item) for place, item in enumerate(items) if isinstance(item, Request)]
        opened.sort(key=lambda pair: -(pair[1].recording.duration_hint or 0))  # like lengths share batches
        outcomes: dict[int, Any] = dict(enumerate(items))
        with closing(TensorStore(self.timer.model.device)) as store:
            requests = [request for _, request in opened]
            windows, errors = cut_windows(requests, self.timer.model, self.transcriber, store, self.progress)
            outcomes |= {opened[number][0]: error for number, error in errors.items()}
            if read := [pair for number, pair in enumerate(opened) if number not in errors]:
                places, requests = map(list, zip(*read, strict=True))
                outcomes.update(zip(places, self._align(requests, windows), strict=True))
        return list(outcomes.values())

    def _align(self, requests: Sequence[Request], windows: Windows) -> list[Alignment]:
        timer, policy, progress = self.timer, self.policy, self.progress
        has_text = np.array([request.transcript is not None for request in requests])[windows.recording]
        windows = encode_windows(windows, self._paddings(requests, windows), progress)
        words = Words.of([request.transcript or Transcript.plain("") for request in requests])
        count_tokens(timer.model.vocabulary, words.spelling)  # fills the tokens' cache while a GPU encodes

        sound = read_sound(windows, timer.calibration, policy)
        path = find_path(lay_out(words, sound, windows.bounds, policy), sound, policy)
        doubtful = doubtful_windows(words, windows, sound, path, policy) | ~has_text
        again = doubtful & (windows.padding == Padding.CUT)  # too little padding to transcribe
        windows = with_replaced(windows, again, encode_windows(windows[again], Padding.ample_on(timer.model.device)))
        languages = detect_languages(self.transcriber, requests, windows, sound.speech)

        transcriber = Transcriber(self.transcriber, timer, languages, sound, policy, progress)
        heard = transcriber.transcribe(windows[doubtful], words)
        if not has_text.all():
            words = Words.of([one.transcript or heard.as_transcript(i) for i, one in enumerate(requests)])
        if doubtful.any():
            sound, path = settle_doubts(words, windows, doubtful, sound, heard, policy)

        placed = assign_words(words, path, heard, sound, windows, policy)
        windows, placed = split_crowded(windows, with_fillers(placed, path, sound, windows, languages, policy))
        keep_scores = any(request.keep_scores for request in requests)
        timed = time_words(timer, windows, languages, placed, policy, keep_scores, progress)
        timed = with_whole_sentences(review(timed, windows, sound, policy), words, policy)
        threshold, made_with = timer.threshold, self.made_with
        results = assemble(requests, languages, words, windows, timed, sound.speech, threshold, made_with, policy)
        results = with_line_languages(results, windows)
        if any(lexicons := [request.lexicon for request in requests]):
            results = time_phones(results, lexicons, windows, phone_network(timer.model, timer.calibration), progress)
        return results

    def _paddings(self, requests: Sequence[Request], windows: Windows) -> np.ndarray:
        """Each window's `Padding`. With no text to time, or under Whisper's own timing, it is whole."""
        n_chars = np.array([len(one.transcript.text) if one.transcript else 0 for one in requests])
        is_clip = (n_chars >= self.policy.shortest_clip) & (np.bincount(windows.recording) == 1)
        may_save = (n_chars > 0) & isinstance(self.timer, CalibratedTimer)
        ample = Padding.ample_on(self.timer.model.device)
        return np.select([~may_save, is_clip], [Padding.WHOLE, Padding.CUT], ample)[windows.recording]
