"""Show a change of speaker in a cue's text, by a dash or by name."""

from dataclasses import replace

from aligner.base.strings import squeeze
from aligner.formats.request import Subtitles
from aligner.formats.subtitles.cue import Cue, Part, source_format
from aligner.formats.subtitles.layout import Layout
from aligner.result import Alignment
from aligner.text.labels import is_numbered_name, reads_as_label
from aligner.text.speakers import DIARIZED, labelled_speakers, names_its_speaker

DASH = "- "
OWN_MARKS = ("-", "–", "—", "‐", ">>")
WITH_VOICES = ("vtt", "ass", "ttml")


def with_turns_marked(
    cues: list[Cue], alignment: Alignment, options: Subtitles, layout: Layout, has_voices: bool
) -> list[Cue]:
    """Mark each part whose speaker is not that of the one shown before it. Two who share a cue both get a mark.

    `has_voices` says that the format has a field for the speaker.
    """
    if options.speaker_marks == "none":
        return cues
    style = options.speaker_marks or ("none" if has_voices else _usual_style(alignment, options))
    marked, previous = set(), None
    for cue in sorted(cues, key=_start):
        is_shared = len({part.line.speaker for part in cue.parts} - {None}) > 1
        previous = None if is_shared else previous
        for part in cue.parts:
            speaker = part.line.speaker
            is_named = bool(part.label) or (part.opens_line and names_its_speaker(part.line))
            if not is_named and part.line.start is None:
                continue
            if speaker and speaker != previous and not is_named and (is_shared or style != "none"):
                part.label = _name(speaker) if style == "name" else _dash(part, alignment)
                marked.add(id(cue))
            previous = speaker
    return [new for cue in cues for new in (_with_room(cue, layout) if id(cue) in marked else [cue])]


def _usual_style(alignment: Alignment, options: Subtitles) -> str:
    """Choose names, or dashes if the speakers only have numbers. Subtitles that came with speakers get no marks."""
    speakers = {line.speaker for line in alignment.lines if line.speaker and line.start is not None}
    if len(speakers) < 2 or options.drop_notes or options.word_cues or options.short_captions:
        return "none"
    source = source_format(alignment)
    if source and DIARIZED not in alignment.made_with and (source in WITH_VOICES or labelled_speakers(alignment.lines)):
        return "none"
    return "dash" if all(map(is_numbered_name, speakers)) else "name"


def _start(cue: Cue) -> float:
    times = cue.speech_times()
    return times[0] if times else cue.line.start or 0.0


def _name(speaker: str) -> str:
    """A name that would not be read back as a label goes in brackets, so that it is not taken for speech."""
    name = squeeze(speaker).strip()
    return f"{name}: " if reads_as_label(name) else f"[{name}] "


def _dash(part: Part, alignment: Alignment) -> str:
    return "" if alignment.text.startswith(OWN_MARKS, part.rows[0][0]) else DASH


def _with_room(cue: Cue, layout: Layout) -> list[Cue]:
    """Lay a cue out again, now that its mark takes room. One that a person joined stays as it is."""
    if not cue.chunks or len(cue.parts) > 1:
        return [cue]
    return layout.broken([replace(cue.chunks[0], label=cue.parts[0].label), *cue.chunks[1:]])
