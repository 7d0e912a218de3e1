"""A long recording, warm and in memory, beside other kinds of tool: `python benchmarks/peers.py AUDIO`.

With its text, the peer is WhisperX's method: wav2vec2-base-960h and a CTC path through each line. It is told where the
lines are, from the .words.tsv, and runs in batches and in half precision on a GPU. It needs transformers and
torchaudio. With no text, the peer is faster-whisper's batched pipeline, with one beam and word times, on the
--faster-model that transcription.py describes.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import torch
from common import load, model_parser, print_machine, samples_of, timed
from speed import afresh
from word_errors import Case, word_error

from aligner.audio.windows import RATE
from aligner.jobs.evaluation.references import read_timed_words

WAV2VEC2 = "facebook/wav2vec2-base-960h"
BATCH, MARGIN_S, FRAME_S = 32, 0.15, 0.02
Segment = tuple[float, float, list[str]]


def segments_of(text: str, times: np.ndarray) -> list[Segment]:
    lines = [line.split() for line in text.splitlines() if line.strip()]
    spans = pairwise(accumulate(map(len, lines), initial=0))
    return [
        (max(0, times[first, 0] - MARGIN_S), times[after - 1, 1] + MARGIN_S, words)
        for (first, after), words in zip(spans, lines, strict=True)
    ]


def wav2vec2_aligner(device: torch.device) -> Callable[[np.ndarray, Sequence[Segment]], np.ndarray]:
    """Give a function from the samples and their segments to each word's times [words, 2]."""
    from torchaudio.functional import forced_align
    from transformers import AutoTokenizer, Wav2Vec2ForCTC

    dtype = torch.float16 if device.type == "cuda" else torch.float32
    model = Wav2Vec2ForCTC.from_pretrained(WAV2VEC2).to(device, dtype).eval()
    numbers = AutoTokenizer.from_pretrained(WAV2VEC2).get_vocab()

    def times_in(log_probs: torch.Tensor, words: list[str]) -> np.ndarray:
        spelt = [re.sub("[^A-Z']", "", word.upper()) or "'" for word in words]
        letters = torch.tensor([[numbers[letter] for letter in "|".join(spelt)]], dtype=torch.int32)
        path = forced_align(log_probs[None], letters)[0][0].numpy()
        entered = np.flatnonzero((path > 0) & (np.diff(path, prepend=0) != 0))
        firsts = np.cumsum([0, *(len(word) + 1 for word in spelt)])
        return FRAME_S * np.column_stack([entered[firsts[:-1]], entered[firsts[1:] - 2] + 1])

    @torch.inference_mode()
    def align(samples: np.ndarray, segments: Sequence[Segment]) -> np.ndarray:
        sounds = [torch.from_numpy(samples[round(start * RATE) : round(end * RATE)]) for start, end, _ in segments]
        order, found = np.argsort(list(map(len, sounds))).tolist(), {}
        for first in range(0, len(order), BATCH):
            rows = order[first : first + BATCH]
            batch = torch.nn.utils.rnn.pad_sequence([sounds[row] for row in rows], batch_first=True)
            log_probs = model(batch.to(device).to(dtype)).logits.float().log_softmax(-1).cpu()
            for row, own in zip(rows, log_probs, strict=True):
                start, end, words = segments[row]
                found[row] = start + times_in(own[: round((end - start) / FRAME_S)], words)
        return np.vstack([found[row] for row in range(len(segments))])

    return align


def faster_whisper(folder: str, device: torch.device) -> Callable[[np.ndarray], str]:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    kind = "float16" if device.type == "cuda" else "int8"
    pipeline = BatchedInferencePipeline(WhisperModel(folder, device.type, compute_type=kind))
    transcribe = partial(pipeline.transcribe, batch_size=BATCH, beam_size=1, word_timestamps=True)
    return lambda samples: "".join(segment.text for segment in transcribe(samples)[0])


def warm_s(work: Callable[[], object], repeats: int) -> tuple[float, object]:
    work()
    return timed(work, repeats)


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--faster-model", metavar="FOLDER")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print_machine()
    model, samples, text = load(args), samples_of(args.audio), args.audio.with_suffix(".txt").read_text()
    times = np.array([row[:2] for row in read_timed_words(args.audio.with_suffix(".words.tsv"))], float)

    seconds, result = warm_s(afresh(lambda: model.align(samples, text)), args.repeats)
    ours = np.array([(word.start, word.end) for word in result.words if word.status != "note"], float)
    print(f"with its text, ours: {seconds:.2f} s, {1000 * np.nanmean(abs(ours - times)):.0f} ms off", flush=True)
    seconds, found = warm_s(partial(wav2vec2_aligner(model.device), samples, segments_of(text, times)), args.repeats)
    print(f"  wav2vec2: {seconds:.2f} s, {1000 * np.mean(abs(found - times)):.0f} ms off", flush=True)

    if args.faster_model:
        theirs = partial(faster_whisper(args.faster_model, model.device), samples)
        for name, work in (("with no text, ours", afresh(lambda: model.align(samples).text)), ("  faster", theirs)):
            seconds, heard = warm_s(work, args.repeats)
            error = word_error([Case(args.audio.stem, samples, text, "en")], [heard])
            print(f"{name}: {seconds:.2f} s, {error:.1f}% word error", flush=True)


if __name__ == "__main__":
    main()
