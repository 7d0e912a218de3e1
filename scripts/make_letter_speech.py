"""Make the speech in other languages that the shipped letter heads are fitted on, beside the English clips.

    python scripts/make_letter_speech.py LANGUAGES OUT

LANGUAGES holds read sentences, each <id>.opus with <id>.txt, which `base` times. The rest is synthetic: espeak-ng
says words drawn by their frequency. It needs espeak-ng and the Python package wordfreq. OUT gets <id>.flac and
<id>.words.tsv, in which a row of synthetic speech is a whole phrase, romanised.
"""

import argparse
import io
import subprocess
from pathlib import Path

import numpy as np
import regex
import soundfile
import soxr
import wordfreq
from anyascii import anyascii

import aligner

RATE = 16_000
LANGUAGES = "ar bg bn ca cs da de el en es fa fi fr hi hu id it ja ko lt nb nl pl pt ro ru sk sv ta tr uk ur vi zh"
VOICES = {"zh": "cmn-latn-pinyin", "fr": "fr-fr", "en": "en-us"}
VARIANTS = ("m1", "m2", "m3", "m4", "m5", "m6", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt3")
SECONDS = 210  # of each language


def write(stem: Path, samples: np.ndarray, rows: list[tuple[float, float, str]]) -> None:
    soundfile.write(f"{stem}.flac", samples.clip(-1, 1), RATE)
    Path(f"{stem}.words.tsv").write_text("".join(f"{a:.3f}\t{b:.3f}\t{text}\n" for a, b, text in rows), "utf-8")


def synthesise(language: str, rng: np.random.Generator) -> tuple[np.ndarray, list[tuple[float, float, str]]]:
    script = r"[\p{Hiragana}\p{Katakana}]{2,}" if language == "ja" else r"[\p{L}\p{M}]{2,}"  # espeak-ng has no kanji
    words = [word for word in wordfreq.top_n_list(language, 8000) if regex.fullmatch(script, word)]
    weights = 1 / (np.arange(len(words)) + 30.0)
    parts, rows, clock_s = [], [], 0.0
    while clock_s < SECONDS:
        phrase = " ".join(rng.choice(words, rng.integers(1, 7), p=weights / weights.sum()))
        voice = f"{VOICES.get(language, language)}+{rng.choice(VARIANTS)}"
        style = ["-s", str(rng.integers(100, 200)), "-p", str(rng.integers(25, 80))]
        wav = subprocess.run(["espeak-ng", "-v", voice, *style, "--stdout", phrase], capture_output=True, check=True)
        samples, rate = soundfile.read(io.BytesIO(wav.stdout), dtype="float32")
        parts.append(soxr.resample(samples, rate, RATE))
        loud = np.flatnonzero(np.abs(parts[-1]) > 0.01) / RATE
        if len(loud):
            rows.append((clock_s + loud[0], clock_s + loud[-1], regex.sub("[^a-z ]", "", anyascii(phrase).lower())))
        clock_s += len(parts[-1]) / RATE
    return np.concatenate(parts), rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("languages", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for seed, language in enumerate(LANGUAGES.split()):
        write(args.out / f"espeak-{language}", *synthesise(language, np.random.default_rng(seed)))
    model = aligner.Aligner("base")
    for audio in sorted(args.languages.glob("*.opus")):
        result = model.align(audio, audio.with_suffix(".txt"), language=audio.name[:2])
        rows = [(word.start, word.end, word.text) for word in result.words if word.start is not None]
        if len(rows) == len(result.words):
            write(args.out / f"read-{audio.stem}", soundfile.read(audio, dtype="float32")[0], rows)


if __name__ == "__main__":
    main()
