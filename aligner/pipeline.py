"""The stages in order. Each takes several recordings at once, so that their windows share batches."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from aligner.base.collector import collections_paused
from aligner.base.progress import Hook, reporting_to
from aligner.engine.diarization.stage import Diarizer
from aligner.engine.inference import inferring
from aligner.engine.matching.fillers import find_fillers
from aligner.engine.matching.match import match_text
from aligner.engine.matching.tracks import choose_sound
from aligner.engine.model.load import Model
from aligner.engine.model.windows import Windows, cut_windows, encode_requests
from aligner.engine.phones.stage import time_phones
from aligner.engine.policy import Policy
from aligner.engine.request import Outcome, Request
from aligner.engine.speakers.languages import with_line_languages
from aligner.engine.speakers.run import with_conversations
from aligner.engine.store import TensorStore
from aligner.engine.timing.assemble import assemble, with_damage
from aligner.engine.timing.chance import doubt_forced_text
from aligner.engine.timing.misheard import doubt_misheard
from aligner.engine.timing.review import review, with_whole_sentences
from aligner.engine.timing.timer import Timer, time_words
from aligner.errors import AlignerError
from aligner.result import Alignment


@dataclass(frozen=True)
class Pipeline:
    """`transcriber` is the timer's own model, unless that had no calibration and a smaller one times the words."""

    transcriber: Model
    timer: Timer
    made_with: dict[str, Any]
    progress: Hook | None = None
    policy: Policy = field(default_factory=Policy)

    def _stages(
        self, requests: Sequence[Request], windows: Windows, policy: Policy, diarizer: Diarizer | None
    ) -> list[Alignment]:
        timer, keep_scores = self.timer, any(request.keep_scores for request in requests)
        # Whisper's encoder, once for each window. Where speakers are wanted, the voice head hears its early layers.
        with diarizer.listening(requests, windows) if diarizer else nullcontext() as listener:
            windows = encode_requests(windows, requests, timer.needs_whole_padding, policy, listener)
        # Which words are said in which window: by the letter head, and where that is in doubt, by transcribing.
        match = match_text(requests, windows, self.transcriber, timer, policy)
        # When each is said: the forced decoder's cross-attention, the median filter, DTW and the boundary decoder.
        timed = time_words(timer, match.windows, match.languages, match.placed, policy, keep_scores)
        # Words that found no sound lose their times.
        timed = review(timed, match.windows, match.emissions, policy)
        timed = with_whole_sentences(timed, match.words, policy)
        # Text that fits no better than chance is not vouched for.
        timed = doubt_forced_text(timed, match, policy)
        # Nor are transcribed words that Whisper or the letter head is unsure of.
        timed = doubt_misheard(timed, match, requests, timer.threshold)
        # Held vowels that no word has are hesitations.
        timed, fillers = find_fillers(timed, match.windows, match.by_head, match.languages, policy)
        # From tables to results, with each word's status and the verdict.
        results = assemble(requests, match, timed, fillers, timer.threshold, self.made_with, policy)
        results = with_line_languages(results, match.words.transcripts, match.windows)
        return time_phones(results, [request.lexicon for request in requests], match.windows, timer.calibration)

    @inferring()
    def run(self, items: Sequence[Request | AlignerError]) -> list[Outcome]:
        """Align the requests, and give a result or an error in each item's place. Only reading the audio can fail."""
        if len(items) > 1 and not (self.transcriber.can_share_batches and self.timer.model.can_share_batches):
            return [self.run([item])[0] for item in items]
        diarizer = Diarizer(self.timer)
        items = [
            self.choose_sound(item) if isinstance(item, Request) else item for item in map(diarizer.checked, items)
        ]
        align = partial(self._read_and_align, diarizer=diarizer)
        is_brief = self.timer.model.device.type == "cuda"  # so that one full collection would add half to its time
        with reporting_to(self.progress), collections_paused() if is_brief else nullcontext():
            outcomes = with_conversations(items, align, self.policy, self.timer.threshold)
        for place, (item, outcome) in enumerate(zip(items, outcomes, strict=True)):
            if isinstance(item, Request) and isinstance(outcome, Alignment):
                outcomes[place] = diarizer.with_speakers(item, with_damage(outcome, item, self.timer.threshold))
        return outcomes

    def choose_sound(self, request: Request) -> Request:
        """Settle the request's audio stream and mix, where its file leaves a choice."""
        return choose_sound(request, self.timer, self.policy, self._read_and_align)

    def _read_and_align(
        self, items: Sequence[Request | AlignerError], policy: Policy, diarizer: Diarizer | None = None
    ) -> list[Outcome]:
        """Cut the recordings into windows, and run the stages on those that could be read."""
        if not items:
            return []
        opened = [(place, item) for place, item in enumerate(items) if isinstance(item, Request)]
        opened.sort(key=lambda pair: -(pair[1].recording.duration_hint or 0))  # like lengths share batches
        outcomes: dict[int, Any] = dict(enumerate(items))
        with closing(TensorStore(self.timer.model.device)) as store:
            requests = [request for _, request in opened]
            windows, errors = cut_windows(requests, self.timer.model, self.transcriber, store)
            outcomes |= {opened[number][0]: error for number, error in errors.items()}
            if read := [pair for number, pair in enumerate(opened) if number not in errors]:
                places, requests = map(list, zip(*read, strict=True))
                outcomes.update(zip(places, self._stages(requests, windows, policy, diarizer), strict=True))
        return list(outcomes.values())
