"""Accuracy and time on conversations: `python benchmarks/conversations.py FOLDER...`.

Each folder has stereo.flac with HOST on channel 1 and GUEST on 2, mono.flac, turns.TextGrid, turns.txt, and for each
speaker NAME.words.tsv: start, end, word, and 1 if the other voice overlaps it. The peer in time is one speaker alone:
the mono file's length of HOST's clean turns, repeated.
"""

import re
import time
from pathlib import Path

import numpy as np
import soundfile
from common import load, model_parser, print_machine

import aligner
from aligner.result import words_by_line

CHANNELS = {"HOST": 1, "GUEST": 2}
MODES = {
    "stereo, TextGrid": ("stereo.flac", "turns.TextGrid", None),
    "stereo, labels": ("stereo.flac", "turns.txt", CHANNELS),
    "mono, TextGrid": ("mono.flac", "turns.TextGrid", None),
    "mono, labels": ("mono.flac", "turns.txt", None),
}
PLAIN = "mono, no labels"
LABEL = re.compile(r"^(\w+): ", re.MULTILINE)


def reference(folder: Path, name: str) -> list[list[str]]:
    return [row.split("\t") for row in (folder / f"{name}.words.tsv").read_text("utf-8").splitlines()]


def errors(folder: Path, result: aligner.Alignment) -> list[tuple[float, float, bool, bool]]:
    """For each word: the errors of its ends in ms, whether it is overlapped, and whether it is `aligned`."""
    found, labels = [], LABEL.findall((folder / "turns.txt").read_text("utf-8"))
    for name in CHANNELS:
        lines = zip(result.lines, words_by_line(result), labels, strict=True)
        own = [result.words[i] for line, rows, label in lines if (line.speaker or label) == name for i in rows]
        for word, row in zip([word for word in own if word.status != "note"], reference(folder, name), strict=True):
            start, end = 1000 * abs(np.array([word.start, word.end], float) - np.array(row[:2], float))
            found.append((start, end, row[3] == "1", word.status == "aligned"))
    return found


def one_speaker(folder: Path, to: Path) -> str:
    """Writes a recording that is as long as the dialogue and has as many words, and gives its text."""
    sound, rows = soundfile.read(folder / "stereo.flac")[0], reference(folder, "HOST")
    turns = np.split(np.arange(len(rows)), np.flatnonzero(np.diff([float(row[0]) for row in rows]) > 1.5) + 1)
    voice, pieces, lines = sound[:, 0] - sound[:, 1] / 8, [], []
    while sum(map(len, pieces)) < len(sound) - 32_000:
        turn = turns[len(pieces) % len(turns)]
        pieces.append(
            voice[max(0, int(16_000 * float(rows[turn[0]][0])) - 2400) : int(16_000 * float(rows[turn[-1]][1])) + 2400]
        )
        lines.append(" ".join(rows[i][2] for i in turn))
    soundfile.write(to, np.concatenate(pieces), 16_000)
    return "\n".join(lines)


def dialogues(model: aligner.Aligner, folders: list[Path]) -> None:
    clock = time.perf_counter if model.device.type == "cuda" else time.process_time
    tables, seconds = {mode: [] for mode in [*MODES, PLAIN]}, dict.fromkeys([*MODES, PLAIN, "one"], 0.0)
    for number, folder in enumerate([folders[0], *folders]):  # the first round warms up
        cases = {mode: (folder / audio, folder / text, speaker) for mode, (audio, text, speaker) in MODES.items()}
        cases[PLAIN] = (folder / "mono.flac", LABEL.sub("", (folder / "turns.txt").read_text("utf-8")), None)
        cases["one"] = (folder / "one.flac", one_speaker(folder, folder / "one.flac"), None)
        for mode, (audio, text, speaker) in cases.items():
            start = clock()
            result = model.align(audio, text, speaker=speaker)
            if number:
                seconds[mode] += clock() - start
                if mode in tables:
                    tables[mode] += errors(folder, result)
    print(f"one speaker: {seconds['one']:.2f} s")
    for mode, rows in tables.items():
        ends, is_overlapped, is_aligned = np.array(rows)[:, :2], *(np.array(rows)[:, 2:].T > 0)
        print(
            f"{mode:17} alone: {np.nanmean(ends[~is_overlapped]):.1f} ms, {(~is_overlapped).sum()} words;",
            f"overlapped: {100 * (ends[is_overlapped] <= 100).mean():.1f}% within 100 ms, {is_overlapped.sum()} words;",
            f"aligned and over 200 ms off: {(is_aligned & (ends.max(1) > 200)).sum()} of {is_aligned.sum()};",
            f"time: {seconds[mode] / seconds['one']:.2f} times",
        )


if __name__ == "__main__":
    parser = model_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    print_machine()
    dialogues(load(args), args.folders)
