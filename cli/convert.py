"""`align convert`: rewrite a saved result, subtitles, a TextGrid or an ELAN file in other formats."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from aligner.cli.outputs import Outputs, input_path, output_options
from aligner.errors import AudioError
from aligner.formats.read import STDIN, parse_bytes, read_transcript, stdin_bytes
from aligner.formats.results import native
from aligner.formats.results.origin import identified, places_of
from aligner.formats.source import SUBTITLES
from aligner.result import Alignment

_log = logging.getLogger("aligner")
_OPENS_AS_JSON = re.compile(rb'\W*\{[\s\0]*"')


@click.command(no_args_is_help=True)
@click.argument("result", metavar="RESULT|SUBTITLES|TEXTGRID|EAF", type=click.Path(path_type=Path, readable=False))
@output_options
@click.option("--audio", metavar="PATH", help="The recording, for a page or a picture, if it has moved; or -.")
@click.option("--language", metavar="CODE", help="That of subtitles or tiers, for TTML and line lengths.")
@click.option("--encoding", metavar="NAME", help="That of subtitles or tiers, such as cp1252.  [default: detected]")
@click.option("--tier", multiple=True, metavar="NAME", help="The tier to convert. Repeat it for several speakers.")
def convert(result: Path, outputs: Outputs, audio: str | None, language: str | None, **reading: Any) -> None:
    """Rewrite a JSON result of align, subtitles, a TextGrid or an ELAN file in other formats.

    It needs no model, and keeps the times that the file has.
    """
    piped = stdin_bytes() if str(result) == "-" else None
    if piped is not None and _OPENS_AS_JSON.match(piped):
        alignment = native.parse(piped, STDIN)
    elif piped is None and _is_json(result):
        alignment = Alignment.load(result)
    else:
        from aligner.formats.results.converted import from_own_times

        typed = read_transcript(result, **reading) if piped is None else parse_bytes(piped, STDIN, "", **reading)
        converted = from_own_times(typed, language, outputs.subtitles.fps)
        alignment = identified(replace(converted, audio=None if audio == "-" else audio))
        if outputs.subtitles.max_chars and (typed.source or {}).get("format") in SUBTITLES:
            _log.warning(f"{result}: subtitles keep their own line breaks, so --max-chars changes nothing")
    if audio is not None and audio != "-" and not os.path.exists(audio):
        raise AudioError(f"{audio}: no such file")
    outputs.check([input_path(str(result)), input_path(audio), *places_of(alignment)], alignment.duration)
    outputs.write(alignment, audio)


def _is_json(path: Path) -> bool:
    """What cannot be looked into, such as a pipe, is taken for a result."""
    if path.suffix.lower() == ".json" or not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return True
    with path.open("rb") as file:
        return bool(_OPENS_AS_JSON.match(file.read(1000)))
