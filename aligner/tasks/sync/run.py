"""The stages of sync in order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from aligner.engine.request import Choices, Request
from aligner.pipeline import Pipeline
from aligner.tasks.sync.file import SubtitleFile
from aligner.tasks.sync.place import place
from aligner.tasks.sync.settings import Settings
from aligner.tasks.sync.soundtrack import Soundtrack, read_soundtrack
from aligner.tasks.sync.synced import Synced, from_placement


def sync_all(pipeline: Pipeline, request: Request, files: Iterable[SubtitleFile]) -> Iterator[Synced]:
    """Sync each file with the audio stream that it matches, or else the default one. Each sound is encoded once."""
    sounds: dict[Choices, Soundtrack] = {}
    for file in files:
        chosen = pipeline.choose_sound(replace(request, transcript=file.transcript))
        if chosen.choices not in sounds:
            sounds[chosen.choices] = read_soundtrack(pipeline, chosen)
        yield sync(pipeline, chosen, file, sounds[chosen.choices])


def sync(pipeline: Pipeline, request: Request, file: SubtitleFile, sound: Soundtrack) -> Synced:
    placement = place(sound, file.times, [text for _, text in file.cues], Settings())
    made_with = pipeline.made_with | request.choices.made_with()
    recording = {"audio": request.recording.path, "duration": round(sound.duration_s, 3), "made_with": made_with}
    return from_placement(file, placement, recording)
