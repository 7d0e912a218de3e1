"""The stages of sync in order."""

from dataclasses import replace

from aligner.engine.request import Request
from aligner.pipeline import Pipeline
from aligner.tasks.sync.file import SubtitleFile
from aligner.tasks.sync.place import place
from aligner.tasks.sync.settings import Settings
from aligner.tasks.sync.soundtrack import Soundtrack, read_soundtrack
from aligner.tasks.sync.synced import Synced, from_placement


def with_sound_for(pipeline: Pipeline, request: Request, file: SubtitleFile) -> Request:
    """Settle the audio stream and the mix. Translated subtitles match no stream, and get the default one."""
    return pipeline.choose_sound(replace(request, transcript=file.transcript))


def sync(pipeline: Pipeline, request: Request, file: SubtitleFile, sound: Soundtrack | None = None) -> Synced:
    """`sound` spares the encoder, if the recording has been read for other subtitles."""
    request = with_sound_for(pipeline, request, file)
    sound = sound or read_soundtrack(pipeline, request)
    placement = place(sound, file.times, [text for _, text in file.cues], Settings())
    made_with = {**pipeline.made_with, **request.picked}
    recording = {"audio": request.recording.path, "duration": round(sound.duration_s, 3), "made_with": made_with}
    return from_placement(file, placement, recording)
