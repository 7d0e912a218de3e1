"""`align cut` on readings that are joined from the speakers held out of DATA/train. It needs the ffmpeg program.

    python benchmarks/cut.py words DATA [--seeds N]
    python benchmarks/cut.py video DATA
    python benchmarks/cut.py speed DATA [--hours 1 4] [--formats wav flac mp3 mp3:wav]

words  100 random deletions: whether the cut audio aligns with the edited text, and what the words that stay lose
video  200 cuts in ten minutes, at 29.97 and at a varying rate: how far sound, picture, subtitles and timelines differ
speed  the command's time and peak memory, with 200 cuts an hour in stereo, beside ffmpeg's decoding and encoding
"""

import os
import subprocess
import tempfile
import time
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pysubs2
from common import load, model_parser, print_machine, samples_of
from readings import RATE, Sentence, measure, read_sentences, reference_result, write_reading

import aligner

HELD_OUT = ("mfa-8226-", "sphinx-1462-", "sphinx-2277-", "sphinx-777-")
NTSC = Fraction(30_000, 1001)
DROPPING, NOT_DROPPING = ("09:59:30;00", 1_078_020), ("01:00:00:00", 108_000)  # a first timecode, and its frame
_BITS = 16  # stripes, in which each frame shows its number


def delete_at_random(result: aligner.Alignment, n_cuts: int, rng: np.random.Generator) -> tuple[str, np.ndarray]:
    """The text without runs of one to five words, no two of which touch; and the indices of the words that stay."""
    stays, slots = np.ones(len(result.words), bool), len(result.words) // 6
    for slot in rng.choice(slots, n_cuts, replace=False):
        size = rng.integers(1, 6)
        first = 6 * slot + rng.integers(6 - size)
        stays[first : first + size] = False
    words = (word.text + ("\n" if word.text.endswith(".") else " ") for word in result.words)
    return "".join(word for word, kept in zip(words, stays, strict=True) if kept), np.flatnonzero(stays)


def lost_ms(times: np.ndarray, pieces: tuple[tuple[float, float], ...]) -> np.ndarray:
    """How much of each word is outside the piece that has most of it, or in the 5 ms of that piece's fades."""
    spans = np.array(pieces) + np.array([0.005, -0.005])
    inside = np.minimum(times[:, 1:], spans[:, 1]) - np.maximum(times[:, :1], spans[:, 0])
    return 1000 * (times[:, 1] - times[:, 0] - inside.max(1).clip(0))


def words(model: aligner.Aligner, sentences: list[Sentence], seeds: int, folder: Path) -> None:
    true = np.vstack(write_reading(folder / "reading.flac", sentences, np.random.default_rng(0)))
    result = model.align(folder / "reading.flac", "\n".join(" ".join(one.words) for one in sentences))
    ours = np.array([(word.start, word.end) for word in result.words], float)
    print(f"{result.duration:.0f} s, {len(ours)} words; uncut: {result.verdict}")
    for seed in range(seeds):
        text, _ = delete_at_random(result, 100, np.random.default_rng(seed))
        cut = aligner.cut(result, text)
        cut.save(folder / "cut.flac")
        again = model.align(folder / "cut.flac", text)
        assert [word.text for word in cut.alignment.words] == text.split()
        kept = lost_ms(ours, cut.pieces) < 500 * (ours[:, 1] - ours[:, 0])  # of two like words, either may stay
        assert kept.sum() == len(again.words)
        by_ours, by_true = lost_ms(ours[kept], cut.pieces), lost_ms(true[kept], cut.pieces)
        n_unspoken = sum(word.start is None for word in again.words)
        print(
            f"seed {seed}: {len(cut.changes)} cuts; {again.verdict}, {len(again.untranscribed)} untranscribed,",
            f"{n_unspoken} unspoken; a word loses at most {by_ours.max():.0f} ms by the result's times;",
            f"by the reference's, {(by_true > 20).sum()} of {kept.sum()} lose over 20 ms, at most {by_true.max():.0f}",
            flush=True,
        )


def write_numbered_video(path: Path, audio: Path, times: list[Fraction], timecode: str) -> None:
    with av.open(str(silent := path.with_suffix(".silent.mov")), "w") as file:
        stream = file.add_stream("libx264", NTSC, {"preset": "veryfast"}, width=8 * _BITS, height=32)
        stream.time_base = stream.codec_context.time_base = Fraction(1, 90_000)
        for number, time_s in enumerate(times):
            row = np.repeat(255 * (number >> np.arange(_BITS) & 1), 8).astype(np.uint8)
            frame = av.VideoFrame.from_ndarray(np.tile(row, (32, 1)), "gray")
            frame.pts, frame.time_base = round(90_000 * time_s), Fraction(1, 90_000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    ffmpeg("-i", silent, "-i", audio, "-c:v", "copy", "-ar", "48000", "-timecode", timecode, path)


def frames_shown(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's time, and the number that it shows."""
    with av.open(str(path)) as file:
        rows = [(frame.time, frame.to_ndarray(format="gray")[16, 4::8] > 127) for frame in file.decode(video=0)]
    return np.array([time_s for time_s, _ in rows]), np.array([bits for _, bits in rows]) @ (1 << np.arange(_BITS))


def heard_at(cut: np.ndarray, at_s: float, original: np.ndarray, near_s: float) -> float:
    """The time of the original, within half a second of `near_s`, whose sound the cut version has at `at_s`."""
    probe, first = cut[round(at_s * RATE) :][: RATE // 8], max(round((near_s - 0.5) * RATE), 0)
    around = original[first : first + RATE + len(probe)].astype(float)
    energy = np.convolve(around**2, np.ones(len(probe)), "valid")
    return (first + int((np.correlate(around, probe) / np.sqrt(energy + 1e-9)).argmax())) / RATE


def ranges_in(path: Path) -> list[tuple[int, int]]:
    """A timeline's source ranges, in frames after midnight. OpenTimelineIO would read FCPXML's 29.97 as 29."""
    if path.suffix == ".fcpxml":
        clips = ElementTree.parse(path).iter("asset-clip")
        times = [[Fraction(clip.attrib[key][:-1]) * NTSC for key in ("start", "duration")] for clip in clips]
        return [(start, start + length) for start, length in times]
    timeline = otio.adapters.read_from_file(str(path), **({"rate": float(NTSC)} if path.suffix == ".edl" else {}))
    spans = [clip.source_range for clip in timeline.video_tracks()[0].find_clips()]
    return [(round(span.start_time.value), round(span.end_time_exclusive().value)) for span in spans]


def video(sentences: list[Sentence], folder: Path) -> None:
    result, rng = reference_result(folder / "reading.flac", sentences, 1 / 6), np.random.default_rng(0)
    text, _ = delete_at_random(result, 200, rng)
    steady = [n / NTSC for n in range(int(result.duration * NTSC) + 1)]
    varying = [at + Fraction(int(rng.integers(10)), 1000) * bool(at) for at in steady if not at or rng.random() > 0.15]
    for name, times, (timecode, first_frame) in (("29.97", steady, DROPPING), ("varying", varying, NOT_DROPPING)):
        write_numbered_video(source := folder / "source.mov", folder / "reading.flac", times, timecode)
        cut, timelines = (
            aligner.cut(result, text, audio=source),
            [folder / f"cut.{x}" for x in ("otio", "xml", "fcpxml", "edl")],
        )
        cut.save(folder / "cut.mp4", folder / "cut.srt", *timelines, word_cues=True)
        (shown_s, numbers), starts_s = frames_shown(folder / "cut.mp4"), np.array([*times, np.inf], float)
        sound, original, cues = samples_of(folder / "cut.mp4"), samples_of(source), pysubs2.load(folder / "cut.srt")
        kept = [word for word in result.words if any(a < (word.start + word.end) / 2 < b for a, b in cut.pieces)]
        picture_ms, cue_ms = [], []
        for word, cue in zip(kept, cues, strict=True):
            if word.end - word.start > 0.2:
                at_s = cue.start / 1000 + 0.04
                heard_s = heard_at(sound, at_s, original, word.start + 0.04)
                number = numbers[shown_s.searchsorted(at_s, "right") - 1]
                picture_ms.append(1000 * max(starts_s[number] - heard_s, heard_s - starts_s[number + 1], 0))
                cue_ms.append(1000 * abs(heard_s - 0.04 - word.start))
        print(
            f"{name}: {len(cut.changes)} cuts in {result.duration:.0f} s. At {len(cue_ms)} words, the sound is at most",
            end=" ",
        )
        print(f"{max(picture_ms):.1f} ms outside the frame that is shown, and {max(cue_ms):.1f} ms from the subtitle")
        wanted = np.array(cut.pieces) * float(NTSC) + first_frame
        for path in timelines:
            errors = np.abs(np.array(ranges_in(path), float) - wanted).round(2).ravel()
            print(f"  {path.suffix}: {len(wanted)} ranges, off by {errors[:-1].max()} frames; {errors[-1]} at the end")


def speed(sentences: list[Sentence], hours: list[float], formats: list[str], folder: Path) -> None:
    for length in hours:
        result = reference_result(folder / "reading.flac", sentences, length)
        result.save(folder / "long.json")
        (folder / "edited.txt").write_text(delete_at_random(result, round(200 * length), np.random.default_rng(0))[0])
        for pair in formats:
            source, output = folder / f"long.{pair.split(':')[0]}", folder / f"cut.{pair.split(':')[-1]}"
            rate = ("-b:a", "192k") if output.suffix in (".mp3", ".m4a") else ()
            ffmpeg("-i", folder / "reading.flac", "-ar", "48000", "-ac", "2", source)
            start, before = time.perf_counter(), os.times()
            ffmpeg("-i", source, *rate, output)
            with open(output, "rb") as file:
                os.fsync(file.fileno())  # as ours does
            peer = f"{time.perf_counter() - start:.1f} s ({sum(os.times()[2:4]) - sum(before[2:4]):.1f} s of CPU)"
            output.unlink()
            arguments = (folder / "long.json", "--text", folder / "edited.txt", "--audio", source, "-o", output)
            ours = measure("cut", *arguments, setup="import os, sys; sys.stderr = open(os.devnull, 'w')")
            print(f"{length:g} h, {source.suffix} to {output.suffix}: {ours}; ffmpeg {peer}", flush=True)
            source.unlink()
            output.unlink()


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments], check=True)


def main() -> None:
    parser = model_parser(__doc__)
    parser.add_argument("part", choices=("words", "video", "speed"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 4])
    parser.add_argument("--formats", nargs="+", default=["wav", "flac", "mp3", "mp3:wav"], help="or SOURCE:OUTPUT")
    args = parser.parse_args()
    print_machine()
    sentences = [one for prefix in HELD_OUT for one in read_sentences(args.data / "train", prefix)]
    with tempfile.TemporaryDirectory() as folder:
        if args.part == "words":
            words(load(args), sentences, args.seeds, Path(folder))
        elif args.part == "video":
            video(sentences, Path(folder))
        else:
            speed(sentences, args.hours, args.formats, Path(folder))


if __name__ == "__main__":
    main()
