"""The table of words in what the decoder wrote for some windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aligner.engine.model.script import MAX_TOKENS, count_tokens
from aligner.engine.model.vocabulary import Vocabulary
from aligner.engine.splitting import split_plain
from aligner.engine.table import Table, objects, sums
from aligner.engine.transcription.decoded import Decoded


@dataclass(frozen=True)
class DecodedWords(Table):
    window: np.ndarray
    spelling: np.ndarray
    typed: np.ndarray  # with the space or the signs before it
    log_prob: np.ndarray  # the mean of its characters'
    least_log_prob: np.ndarray  # that of its least likely one, punctuation apart

    @classmethod
    def of(
        cls, decoded: Sequence[Decoded], kept: np.ndarray, n_frames: np.ndarray, vocabulary: Vocabulary
    ) -> "DecodedWords":
        """Split the texts of the `kept` windows. Each keeps no more words than it has frames, or room for tokens."""
        texts = [decoded[i].text for i in kept]
        number, chars, spelling = split_plain(texts)
        spans = chars + np.cumsum([0, *map(len, texts)])[number, None]
        first = np.searchsorted(number, number)  # the row of the first word in each one's window
        place = np.arange(len(number)) - first

        text, typed, done = "".join(texts), [], 0
        for (start, end), word, opens in zip(spans.tolist(), spelling, (place == 0).tolist(), strict=True):
            between = word.space if opens else " " if text[done:start].isspace() else text[done:start]
            typed.append(between + text[start:end])
            done = end

        log_probs = np.concatenate([*(decoded[i].log_probs for i in kept), [0.0]])
        sizes = np.diff(spans)[:, 0]
        body_ends = spans[:, 0] + np.minimum(sizes, np.array([len(word.body) for word in spelling], int))
        least = np.minimum.reduceat(log_probs, np.column_stack([spans[:, 0], body_ends]).ravel())[::2]
        words = cls(kept[number], spelling, objects(typed), sums(log_probs, spans) / sizes, least)

        n_tokens = np.append(0, count_tokens(vocabulary, spelling).cumsum())
        return words[(n_tokens[1:] - n_tokens[first] <= MAX_TOKENS) & (place < n_frames[words.window])]
