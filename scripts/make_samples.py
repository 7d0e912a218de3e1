"""Make the recordings in samples/, with their transcripts and word times.

Piper is no dependency of the project, so run this in an environment of its own:

    python -m venv /tmp/piper && /tmp/piper/bin/pip install piper-tts onnx soundfile soxr huggingface-hub
    /tmp/piper/bin/python scripts/make_samples.py
"""

import re
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from piper.patch_voice_with_alignment import add_alignment_output

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
FOLDER = Path(__file__).resolve().parent.parent / "samples"
RATE = 16_000
PAUSES_S = (0.4, 0.55, 0.35, 0.7, 0.45)
NOT_SOUNDS = " .,;:!?"

# In "{written|spoken}", the transcript gets the first part and the voice the second.
SAMPLES = {
    "lighthouse.flac": """
        The old lighthouse stands at the end of the harbor.
        Every evening, the keeper climbs the stairs and lights the lamp.
        Can the boats see it through the fog?
        They always find their way home.
    """,
    "orchard.opus": """
        My grandmother planted the orchard in the year that she bought the farm.
        She chose a gentle slope behind the barn, where the frost never stayed for long.
        At first the young trees were hardly taller than the fence.
        Rabbits chewed the bark in winter, so we wrapped every trunk in wire.
        When spring arrived, a neighbor brought his bees over on a small red truck.
        For two weeks the whole hill was white, and you could hear it humming from the road.
        Have you ever tried to count the blossoms on a single branch?
        Summer was the season for carrying water, mending ladders, and watching the sky.
        One terrible storm broke the largest pear tree right down the middle.
        Nobody expected it to live, but green shoots appeared before the month was over.
        The harvest began in September, as soon as the morning grass was dry.
        Children gathered the fallen fruit while their parents filled the wooden boxes.
        We sold the best apples at the market and pressed the others into cider.
        After supper, everyone sat around the kitchen table telling the same old stories.
        Now my daughter keeps the records in a notebook with a yellow cover.
        Next year she wants to add some cherries, and perhaps a row of plums.
    """,
    "forms.opus": """
        The library owns {342|three hundred and forty two} maps of the coast.
        The bridge opened in {1987|nineteen eighty seven} after a long delay.
        We moved here on March {3rd,|third,} {2015.|twenty fifteen.}
        The ticket costs {$13.60|thirteen dollars and sixty cents} at the door.
        Nearly {75%|seventy five percent} of the seats were empty.
        Yesterday {Dr.|doctor} Miller walked {12|twelve} {km|kilometers} along the river.
        Bring salt {&|and} pepper, {+|plus} a loaf of bread.
        She lives at {221|two twenty one} Maple {St.|street} near the station.
        Write to {anna@example.com|anna at example dot com} before Friday.
        The menu is on {www.example.org|double you double you double you dot example dot org} every morning.
        My {mother-in-law|mother in law} is a {well-known|well known} painter.
        He whispered, {“Don’t|don't} wake the {baby,”|baby,} and closed the window.
        {PLEASE|Please} {KEEP|keep} {THE|the} {GARDEN|garden} {GATE|gate} {SHUT.|shut.}
        then we took the late train back to the {city|city.}
        The {captain|captain,} {(a|a} very patient {woman)|woman,} waited for the tide.
    """,
}


def load_voice() -> PiperVoice:
    """The voice, with the durations that it gives its phonemes as a second output."""
    path = hf_hub_download("rhasspy/piper-voices", VOICE)
    voice = PiperVoice.load(path, hf_hub_download("rhasspy/piper-voices", VOICE + ".json"))
    model = onnx.load(path)
    add_alignment_output(model)
    onnxruntime.set_seed(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    voice.session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return voice


def tokens(line: str) -> list[tuple[str, str]]:
    """Each token as it is written and as it is spoken."""
    return [(written or plain, spoken or plain) for written, spoken, plain in re.findall(r"{(.*?)\|(.*?)}|(\S+)", line)]


def owners(voice: PiperVoice, phonemes: list[str], spoken: list[str]) -> list[int | None]:
    """The token that each phoneme belongs to. Spaces do not tell, because eSpeak runs "of the" together."""
    alone, alone_owners = [], []
    for index, words in enumerate(spoken):
        own = [*voice.phonemize(words)[0], " "]
        alone += own
        alone_owners += [index] * len(own)
    found: list[int | None] = [None] * len(phonemes)
    for _, start, end, other_start, other_end in SequenceMatcher(None, phonemes, alone, autojunk=False).get_opcodes():
        for at in range(start, end):
            other = min(other_start + at - start, other_end - 1)
            if phonemes[at] not in NOT_SOUNDS:
                found[at] = alone_owners[other + (at > 0 and phonemes[at - 1] == " " and alone[other] == " ")]
    return found


def speak(voice: PiperVoice, spoken: list[str]) -> tuple[np.ndarray, list[list[float]]]:
    """A sentence's samples, and the start and end of each token in seconds."""
    [phonemes] = voice.phonemize(" ".join(spoken))
    config = SynthesisConfig(noise_scale=0.5, noise_w_scale=0.5)
    samples, lengths = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(phonemes), config, include_alignments=True)
    # The ids are: start, blank, then each phoneme followed by a blank, then end. A blank is the transition
    # between its neighbours, so each gets half of it.
    ends = np.cumsum(lengths) / voice.config.sample_rate
    edges = (ends[:-1:2] + ends[1::2]) / 2
    owner = owners(voice, phonemes, spoken)
    own = [[at for at, found in enumerate(owner) if found == index] for index in range(len(spoken))]
    spans = [[edges[ats[0]], edges[ats[-1] + 1]] for ats in own]
    for index in range(len(spoken) - 1):
        if phonemes[own[index][-1] + 1 : own[index + 1][0]] == [" "]:  # A space is no pause.
            spans[index][1] = spans[index + 1][0] = (spans[index][1] + spans[index + 1][0]) / 2
    return soxr.resample(samples, voice.config.sample_rate, RATE), spans


def make(voice: PiperVoice, path: Path, script: str) -> None:
    parts, lines, rows = [], [], []
    for number, line in enumerate(script.strip().splitlines()):
        written, spoken = zip(*tokens(line), strict=True)
        parts.append(np.zeros(round(PAUSES_S[number % len(PAUSES_S)] * RATE), np.float32))
        at_s = sum(map(len, parts)) / RATE
        samples, spans = speak(voice, list(spoken))
        parts.append(samples)
        lines.append(" ".join(written) + "\n")
        for word, (start, end) in zip(written, spans, strict=True):
            rows.append(f"{at_s + start:.3f}\t{at_s + end:.3f}\t{word}\n")
    audio = np.concatenate([*parts, np.zeros(round(PAUSES_S[0] * RATE), np.float32)])
    audio *= 0.8 / np.abs(audio).max()
    if path.suffix == ".opus":
        soundfile.write(path, audio, RATE, format="OGG", subtype="OPUS", compression_level=0.935)
    else:
        soundfile.write(path, audio, RATE, subtype="PCM_16", compression_level=1.0)
    path.with_suffix(".txt").write_text("".join(lines), encoding="utf-8")
    path.with_suffix(".words.tsv").write_text("".join(rows), encoding="utf-8")
    print(f"{path.name}: {len(audio) / RATE:.1f} s, {len(rows)} words, {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    piper_voice = load_voice()
    for name, text in SAMPLES.items():
        make(piper_voice, FOLDER / name, text)
