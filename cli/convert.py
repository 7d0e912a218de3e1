"""`align convert`: rewrite a saved result in other formats."""

import os
from pathlib import Path

import click

from aligner.cli.outputs import Outputs, input_path, output_options
from aligner.errors import AudioError
from aligner.result import Alignment


@click.command(no_args_is_help=True)
@click.argument("result", type=click.Path(path_type=Path, readable=False))
@output_options
@click.option("--audio", metavar="PATH", help="The recording, for a page or a picture, if it has moved; or -.")
def convert(result: Path, outputs: Outputs, audio: str | None) -> None:
    """Rewrite RESULT, a JSON file that align wrote, in other formats. Needs no model."""
    alignment = Alignment.load(result)
    if audio is not None and audio != "-" and not os.path.exists(audio):
        raise AudioError(f"{audio}: no such file")
    audio = audio or _recording_of(alignment, result)
    outputs.check([result, input_path(audio), alignment.audio])
    outputs.write(alignment, audio)


def _recording_of(alignment: Alignment, result: Path) -> str | None:
    """Where the result says it is, from here or from the result's folder, or else beside the result."""
    if not alignment.audio:
        return None
    stored = Path(alignment.audio)
    places = (stored, result.parent / stored, result.parent / stored.name)
    return next((str(place) for place in places if os.path.isfile(place)), None)
