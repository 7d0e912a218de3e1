"""The matching stage: find which words of the text are said in which window, and in what language."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.engine.matching.assign import assign_words, split_crowded
from aligner.engine.matching.doubt import doubtful_windows, rescore_doubtful
from aligner.engine.matching.emissions import Emissions, compute_emissions
from aligner.engine.matching.fillers import with_fillers
from aligner.engine.matching.path import build_trellis, find_coarse_path
from aligner.engine.model.language import detect_languages
from aligner.engine.model.load import Model
from aligner.engine.model.script import count_tokens
from aligner.engine.model.windows import Windows, encode_for_transcribing
from aligner.engine.policy import Policy
from aligner.engine.request import Request
from aligner.engine.timing.tables import PlacedWords
from aligner.engine.timing.timer import Timer
from aligner.engine.transcription.transcriber import Transcriber
from aligner.engine.words import Words
from aligner.text.transcript import Transcript


@dataclass(frozen=True)
class Match:
    words: Words  # those of the transcripts, or Whisper's own where there is none
    windows: Windows  # some may have been encoded again, or split
    emissions: Emissions
    languages: list[str]  # one for each recording
    placed: PlacedWords


def match_text(requests: Sequence[Request], windows: Windows, model: Model, timer: Timer, policy: Policy) -> Match:
    """Find a coarse path through each text. `model` transcribes the windows that have no text, or leave doubt."""
    words = Words.of([request.transcript or Transcript.plain("") for request in requests])
    count_tokens(timer.model.vocabulary, words.spelling)  # fills the tokens' cache while a GPU encodes
    emissions = compute_emissions(windows, timer.calibration, policy)
    path = find_coarse_path(build_trellis(words, emissions, windows.bounds, policy), emissions, policy)

    has_text = np.array([request.transcript is not None for request in requests])[windows.recording]
    doubtful = doubtful_windows(words, windows, emissions, path, policy) | ~has_text
    windows = encode_for_transcribing(windows, doubtful)
    languages = detect_languages(model, requests, windows, emissions.speech)
    heard = Transcriber(model, timer, languages, emissions, policy).transcribe(windows[doubtful], words)
    if not has_text.all():
        words = Words.of([request.transcript or heard.as_transcript(i) for i, request in enumerate(requests)])
    if doubtful.any():
        emissions, path = rescore_doubtful(words, windows, doubtful, emissions, heard, policy)

    placed = assign_words(words, path, heard, emissions, windows, policy)
    placed = with_fillers(placed, path, emissions, windows, languages, policy)
    windows, placed = split_crowded(windows, placed)
    return Match(words, windows, emissions, languages, placed)
