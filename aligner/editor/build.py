"""Fills in the page's template with the result, its text as plain HTML, the script and the sound."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from pathlib import PurePath
from string import Template
from typing import Any

from aligner.base.files import encode
from aligner.base.timestamps import format_time
from aligner.editor.clips import CLIP_S, MARGIN_S, encode_sound
from aligner.editor.linking import link
from aligner.editor.paths import without_paths
from aligner.editor.rules import rules_for
from aligner.formats.request import Request
from aligner.formats.results import native
from aligner.formats.results.origin import name_of
from aligner.formats.results.sound import check_length, recording_of
from aligner.result import MATCH_MAX_UNCERTAIN_SHARE, MISMATCH_MAX_SPEECH_SHARE, Alignment, Line
from aligner.text.speakers import unnamed_speaker

_EDITING = ("result", "timing", "wording", "kept", "correcting", "verdict", "realign")  # these touch no element
_KEEPING = ("history", "draft", "outline", "direction")  # nor do these
_SHOWING = ("player", "surface", "spectrogram", "waveform", "overview", "transcript", "review")
_COMMANDS = ("field", "editor", "gestures", "keys", "saving", "server", "main")


def render(alignment: Alignment, request: Request) -> str:
    recording = recording_of(alignment, request)
    clips, loudness = encode_sound(recording)
    check_length(alignment, request, recording, loudness.duration_s)
    name = PurePath(name_of(alignment.audio or recording.path or "Alignment"))
    data = {"duration": loudness.duration_s, "loudness": loudness.to_dict(), "saveAs": f"{name.stem}.edited.json"}
    return editor(alignment, request, name.name, data, clips)


def editor(
    alignment: Alignment, request: Request, title: str, data: Mapping[str, Any], clips: Iterable[bytes] = ()
) -> str:
    """Build the page. `data` is for main.js; with `links` in it, the page gets its sound from a server and may save."""
    result = native.dumps(native.to_dict(without_paths(alignment)), request)
    given = {
        "id": "file",
        "version": hashlib.sha256(encode(result)).hexdigest()[:32],
        "duration": alignment.duration,
        "clipLength": CLIP_S,
        "margin": MARGIN_S,
        "limits": {"hardlyAny": MISMATCH_MAX_SPEECH_SHARE, "manyDoubts": MATCH_MAX_UNCERTAIN_SHARE},
        "rules": rules_for(alignment),
        **data,
    }
    return fill(
        asset("page.html"),
        style=asset("base.css") + asset("page.css") + asset("panels.css"),
        script=scripts(*_EDITING, *_KEEPING, *_SHOWING, *_COMMANDS),
        connects="links" in data,
        title=escape(title),
        language=escape(alignment.language),
        transcript="\n".join(map(_paragraph, alignment.lines)),
        data=_escape_json(json.dumps(given, separators=(",", ":"))),
        result=_escape_json(result),
        clips="\n".join(
            f'<script type="text/plain" class="clip">{base64.b64encode(c).decode()}</script>' for c in clips
        ),
    )


def fill(template: str, *, style: str, script: str, connects: bool, **html: str) -> str:
    """Fill in a template, with a policy that runs only this style and script, and no request unless it `connects`."""
    script = f'"use strict";\n{script}'
    policy = f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    policy += "; base-uri 'none'; media-src blob:" + (" 'self'; connect-src 'self'" if connects else "")
    return Template(template).substitute(html, policy=policy, style=style, script=script)


def scripts(*names: str) -> str:
    """Join the scripts of these names, and the modules that they import."""
    return link((f"{name}.js" for name in names), asset)


def asset(name: str) -> str:
    return files("aligner.editor").joinpath("static", name).read_text("utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _escape_json(json_text: str) -> str:
    """Escape whatever in JSON could end the element that it stands in."""
    return json_text.replace("<", r"\u003c")


def _paragraph(line: Line) -> str:
    """Write a line as plain HTML, for a viewer that runs no script and for reading the page back as a transcript."""
    time = ""
    if line.start is not None:
        time = format_time(int(line.start), hour_digits=1 if line.start >= 3600 else 0, minute_digits=1, decimals=0)
    speaker = f'<b class="speaker">{escape(name)}</b> ' if (name := unnamed_speaker(line)) else ""
    return f'<div class="line"><time>{time}</time><p dir="auto">{speaker}{escape(line.text)}</p></div>'
