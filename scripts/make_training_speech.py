"""Make the timed speech that the shipped calibrations are fitted on.

    python scripts/make_training_speech.py DATA OUT [--only SOURCE...]

timed    DATA/train, DATA/voices and DATA/languages, with the words' edges that `base` finds when it times their phones.
         They become the sources english, learner and read, and held for the held-out speakers
espeak   words of 33 languages, drawn by their frequency and said by espeak-ng
piper    English words drawn likewise, often alone, in two of Piper's voices
sung     clips of DATA/train, whose vowels the WORLD vocoder holds on notes, and lines of "ah" and "ooh"

It needs espeak-ng and the Python packages wordfreq, piper-tts and pyworld, which the project does not. OUT gets
<source>-<id>.flac and .words.tsv. For espeak and piper a row is a whole phrase, romanised.
"""

import argparse
import io
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import regex
import soundfile
import soxr
from anyascii import anyascii
from training_windows import HELD_OUT

import aligner

RATE = 16_000
LANGUAGES = "ar bg bn ca cs da de el en es fa fi fr hi hu id it ja ko lt nb nl pl pt ro ru sk sv ta tr uk ur vi zh"
VOICES = {"zh": "cmn-latn-pinyin", "fr": "fr-fr", "en": "en-us"}
VARIANTS = ("m1", "m2", "m3", "m4", "m5", "m6", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt3")
PIPER = ("ljspeech/medium/en_US-ljspeech-medium", "john/medium/en_US-john-medium")
VOWELS = "[aeiouæɑɒɔəɚɛɝɪʊʌ].*"
VOCALISES = {"ɑ": "ah", "u": "ooh", "oʊ": "oh"}
STEP_S = 0.01  # of the vocoder

Rows = list[tuple[float, float, str]]


def write(stem: Path, samples: np.ndarray, rows: Rows) -> None:
    soundfile.write(f"{stem}.flac", samples.clip(-1, 1), RATE)
    Path(f"{stem}.words.tsv").write_text("".join(f"{a:.3f}\t{b:.3f}\t{text}\n" for a, b, text in rows), "utf-8")


def phrases(
    language: str, say: Callable[[str], np.ndarray], most_words: int, seconds: float, rng: np.random.Generator
) -> tuple[np.ndarray, Rows]:
    import wordfreq

    script = r"[\p{Hiragana}\p{Katakana}]{2,}" if language == "ja" else r"[\p{L}\p{M}]{2,}"  # espeak-ng has no kanji
    words = [word for word in wordfreq.top_n_list(language, 8000) if regex.fullmatch(script, word)]
    weights = 1 / (np.arange(len(words)) + 30.0)
    parts, rows, clock_s = [], [], 0.0
    while clock_s < seconds:
        phrase = " ".join(rng.choice(words, rng.integers(1, most_words + 1), p=weights / weights.sum()))
        parts.append(say(phrase))
        loud = np.flatnonzero(np.abs(parts[-1]) > 0.01) / RATE
        if len(loud):
            rows.append((clock_s + loud[0], clock_s + loud[-1], regex.sub("[^a-z ]", "", anyascii(phrase).lower())))
        clock_s += len(parts[-1]) / RATE
    return np.concatenate(parts), rows


def espeak(data: Path, out: Path) -> None:
    for seed, language in enumerate(LANGUAGES.split()):
        rng = np.random.default_rng(seed)

        def say(phrase: str, name: str = VOICES.get(language, language), rng: np.random.Generator = rng) -> np.ndarray:
            style = ["-v", f"{name}+{rng.choice(VARIANTS)}", "-s", rng.integers(100, 200), "-p", rng.integers(25, 80)]
            wav = subprocess.run(["espeak-ng", *map(str, style), "--stdout", phrase], capture_output=True, check=True)
            samples, rate = soundfile.read(io.BytesIO(wav.stdout), dtype="float32")
            return soxr.resample(samples, rate, RATE)

        write(out / f"espeak-{language}", *phrases(language, say, 6, 210, rng))


def piper(data: Path, out: Path) -> None:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    for seed, name in enumerate(PIPER):
        voice = PiperVoice.load(
            *(hf_hub_download("rhasspy/piper-voices", f"en/en_US/{name}.onnx{x}") for x in ("", ".json"))
        )

        def say(phrase: str, voice: PiperVoice = voice) -> np.ndarray:
            samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(phrase + ".")])
            return np.pad(soxr.resample(0.5 * samples, voice.config.sample_rate, RATE), RATE // 8)

        write(out / f"piper-{seed}", *phrases("en", say, 3, 600, np.random.default_rng(seed)))


def timed(data: Path, out: Path) -> None:
    """A clip with no text is transcribed. One in which a word is likelier wrong than right is left out."""
    paths = [path for folder in ("train", "voices", "languages") for path in sorted((data / folder).glob("*.opus"))]
    items = [
        {
            "audio": path,
            "transcript": text if (text := path.with_suffix(".txt")).exists() else None,
            "language": path.name[:2] if path.parent.name == "languages" else "en",
        }
        for path in paths
    ]

    def keep(path: Path, result: aligner.Alignment) -> None:
        words = [word for word in result.words if word.status != "note"]
        if result.verdict != "match" or not words or not all(word.phones for word in words):
            return
        if path.parent.name == "voices" and min(word.confidence for word in words) < 0.5:
            return
        source = "read" if path.parent.name == "languages" else "learner" if "ocean" in path.name else "english"
        stem = out / f"{'held' if path.name.startswith(HELD_OUT) else source}-{path.stem}"
        write(stem, soundfile.read(path, dtype="float32")[0], [(word.start, word.end, word.text) for word in words])

    with ThreadPoolExecutor() as pool:
        list(pool.map(keep, paths, aligner.Aligner("base").align_many(items, phones=True)))


def sung(data: Path, out: Path) -> None:
    import pyworld

    rng = np.random.default_rng(0)
    clips = [path for path in sorted((data / "train").glob("*.opus")) if not path.name.startswith(HELD_OUT)]
    for audio in (clips[i] for i in rng.permutation(len(clips))[:70]):
        words, phones = (steps_of(audio.with_suffix(f".{tier}.tsv")) for tier in ("words", "phones"))
        words = [word for word in words if word[1] < 500] or words[:1]
        samples = soundfile.read(audio, frames=(words[-1][1] + 2) * round(RATE * STEP_S))[0]
        pitch, spectrum, noise = pyworld.wav2world(samples, RATE, frame_period=1000 * STEP_S)
        vowels = [
            (a, b, name) for a, b, name in phones if regex.fullmatch(VOWELS, name) and b <= words[-1][1] and b > a
        ]
        holds = np.ones(len(pitch), int)
        for start, end, _ in vowels:
            holds[(start + end) // 2] += int(min(200, rng.lognormal(2.8, 0.9)))
        source, place = np.arange(len(pitch)).repeat(holds), np.append(0, holds.cumsum())
        rows = [(place[start], place[min(end, len(holds))], word) for start, end, word in words]
        onsets, gains = [place[start] for start, _, _ in vowels], np.ones(len(source))
        for start, end, name in [vowel for vowel in vowels if vowel[2] in VOCALISES and vowel[1] - vowel[0] > 6][:2]:
            usual = rng.choice([60, 100, 400])
            for _ in range(rng.integers(2, 4 if usual > 100 else 7)):
                n, rest = int(usual * rng.uniform(0.6, 1.6)), rng.choice([0, 10, 25, 100])
                swell = np.minimum(np.arange(n) / rng.uniform(3, 20), np.arange(n)[::-1] / rng.uniform(3, 30)).clip(
                    0.1, 1
                )
                rows.append((len(source), len(source) + n, VOCALISES[name]))
                onsets.append(len(source))
                source = np.append(source, np.full(n + rest, (start + end) // 2))
                gains = np.concatenate([gains, swell**2, np.full(rest, 1e-7)])
        notes = np.median(pitch[pitch > 0]) * 2 ** (
            rng.uniform(0, 0.8) + rng.choice([-3, -1, 0, 2, 4, 5, 7], len(onsets) + 1) / 12
        )
        steps = np.arange(len(source))
        tune = np.convolve(np.pad(notes[np.searchsorted(onsets, steps, "right")], 3, "edge"), np.ones(7) / 7, "valid")
        tune *= 1 + rng.uniform(0, 0.03) * np.sin(steps * rng.uniform(0.28, 0.42)) + rng.normal(0, 0.004, len(steps))
        envelope = (
            spectrum[source]
            * gains[:, None]
            * np.exp(np.convolve(rng.normal(0, 1, len(steps)), np.ones(15) / 15, "same"))[:, None]
        )
        voices = [
            pyworld.synthesize(tune * (pitch[source] > 0) * ratio, envelope, noise[source], RATE, 1000 * STEP_S)
            for ratio in (1, rng.choice([1.005, 1.26, 1.5]))[
                : 1 + (rng.random() < 0.3)
            ]  # now and then, a second singer
        ]
        song = np.sum(voices, 0)
        write(
            out / f"sung-{audio.stem}",
            0.7 * song / np.abs(song).max(),
            [(a * STEP_S, b * STEP_S, w) for a, b, w in rows],
        )


def steps_of(table: Path) -> list[tuple[int, int, str]]:
    rows = [line.split("\t") for line in table.read_text("utf-8").splitlines()]
    return [(round(float(start) / STEP_S), round(float(end) / STEP_S), text) for start, end, text in rows]


def main() -> None:
    sources = {source.__name__: source for source in (timed, espeak, piper, sung)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=sources, default=list(sources))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        sources[name](args.data, args.out)


if __name__ == "__main__":
    main()
