"""The limits, word lists and patterns that the scripts in static/formats/ take from Python, where each has its home.

Those scripts lay out cues, split words, and write SRT, WebVTT and TextGrids in the page, as the writers do.
"""

import html
from dataclasses import asdict
from typing import Any

import regex

from aligner.editor.patterns import Pattern, translated
from aligner.formats import unwrap
from aligner.formats.request import Subtitles
from aligner.formats.source import LYRIC_S, LYRIC_S_A_CHARACTER, SUBTITLES
from aligner.formats.subtitles import (
    bonds,
    breaks,
    cues,
    follow,
    layout,
    markup,
    restamp,
    schedule,
    srt_vtt_writer,
    styles,
    turns,
)
from aligner.formats.subtitles.grammar import NAME_LINKS, grammar_of
from aligner.formats.subtitles.srt_vtt_timings import find_timings
from aligner.formats.tiers import result_tiers, textgrid_writer
from aligner.result import Alignment
from aligner.text import labels, notes, scripts, words, wrapping
from aligner.text.speakers import DIARIZED


def rules_for(alignment: Alignment) -> dict[str, Any]:
    """Return what static/formats/rules.js reads. It stays true through any edit of the result."""
    max_chars, max_speed = cues.BY_LANGUAGE.get(alignment.language.lower().partition("-")[0], cues.USUAL)
    languages = {line.language or alignment.language for line in alignment.lines} | {alignment.language}
    return {
        "numbers": {
            "maxChars": max_chars,
            "maxSpeed": max_speed,
            "maxRows": Subtitles.max_lines,
            "maxSeconds": Subtitles.max_seconds,
            "shortestS": cues.SHORTEST_S,
            "shortestNoteS": schedule.SHORTEST_NOTE_S,
            "breakS": follow.BREAK_S,
            "stopS": breaks.STOP_S,
            "lyricS": LYRIC_S,
            "lyricCharacterS": LYRIC_S_A_CHARACTER,
            "lightestBold": styles.LIGHTEST_BOLD,
            "roundingS": textgrid_writer.ROUNDING_S,
        },
        "costs": {
            "sentence": breaks.SENTENCE,
            "clause": breaks.CLAUSE,
            "phrase": breaks.PHRASE,
            "anywhere": breaks.ANYWHERE,
            "insidePhrase": breaks.INSIDE_PHRASE,
            "bound": breaks.BOUND,
            "termOnTwoRows": breaks.TERM_ON_TWO_ROWS,
            "cue": breaks.CUE,
            "orphan": breaks.ORPHAN,
            "noSpeech": breaks.NO_SPEECH,
            "overLimit": breaks.OVER_LIMIT,
        },
        "strings": {"dash": turns.DASH, "diarized": DIARIZED, "filler": result_tiers.FILLER},
        "sets": {
            "subtitles": SUBTITLES,
            "closers": list(breaks.CLOSERS),
            "sentenceEnds": breaks.SENTENCE_ENDS,
            "clauseEnds": breaks.CLAUSE_ENDS,
            "conjunctions": wrapping.CONJUNCTIONS,
            "shortTitles": sorted(bonds.SHORT_TITLES),
            "counters": sorted(bonds.COUNTERS),
            "scales": sorted(bonds.SCALES),
            "nameLinks": sorted(NAME_LINKS),
            "ownMarks": turns.OWN_MARKS,
            "withVoices": turns.WITH_VOICES,
        },
        "tables": {"keypad": styles.KEYPAD, "sameTag": styles.SAME_AS, "voices": _voices(alignment)},
        "patterns": {name: translated(pattern) for name, pattern in patterns().items()},
        "grammars": {language: _grammar(language) for language in sorted(languages)},
        "styles": _styles((alignment.source or {}).get("header", "")),
        "blocks": {block: _rows(block) for block in _blocks(alignment)},
    }


def patterns() -> dict[str, Pattern]:
    """Return the patterns by their names in the page."""
    return {
        "opening": bonds.OPENING,
        "closing": bonds.CLOSING,
        "initials": bonds.INITIALS,
        "name": bonds.NAME,
        "figures": bonds.FIGURES,
        "ordinal": bonds.ORDINAL,
        "dayAndYear": bonds.DAY_AND_YEAR,
        "year": bonds.YEAR,
        "spacedAbbreviation": bonds.SPACED_ABBREVIATION,
        "sign": bonds.SIGN,
        "endsOpen": bonds.ENDS_OPEN,
        "oneTerm": breaks.ONE_TERM,
        "particle": breaks.PARTICLE,
        "breaksAnywhere": breaks.UNSPACED,
        "hiragana": breaks.HIRAGANA,
        "han": breaks.HAN,
        "opensChinesePhrase": breaks.OPENS_CHINESE_PHRASE,
        "stamp": layout.STAMP,
        # JavaScript has no conditions, and these follow the label, which is all that the page needs.
        "head": regex.compile(labels.HEAD.pattern.partition("(?(")[0], labels.HEAD.flags),
        "numbered": labels.IS_NUMBERED,
        "emptyElement": markup.EMPTY_ELEMENT,
        "time": srt_vtt_writer.TIME,
        "voice": srt_vtt_writer.VOICE,
        "inlineTime": restamp.INLINE_TIME,
        "htmlTag": styles.HTML_TAG,
        "assTag": styles.ASS_TAG,
        "assPlace": styles.ASS_PLACE,
        "lineEnd": unwrap.LINE_END,
        "hyphenated": wrapping.HYPHENATED,
        "betweenUnspaced": wrapping.BETWEEN_UNSPACED,
        "wrappedWord": wrapping.WORD,
        "inlineNote": notes.INLINE,
        "unspaced": scripts.IS_UNSPACED,
        "dash": words.DASH,
        "spoken": words.SPOKEN,
        "opens": words.OPENS,
    }


def _grammar(language: str) -> dict[str, Any]:
    lists = asdict(grammar_of(language))
    has_dotted_ordinals = lists.pop("has_dotted_ordinals")
    return {"hasDottedOrdinals": has_dotted_ordinals, "words": {kind: sorted(own) for kind, own in lists.items()}}


def _voices(alignment: Alignment) -> dict[str, str]:
    """Return the name that each voice tag of a WebVTT file spells, with any of HTML's entities."""
    tags = (typed for line in alignment.lines for *_, typed in (line.source or {}).get("markup", ()))
    return {name: html.unescape(name).strip() for tag in tags for name in srt_vtt_writer.VOICE.findall(tag)}


def _styles(header: str) -> dict[str, dict[str, str | None]]:
    """Return the emphasis and the place that each style of an ASS file gives."""
    found, is_ssa = styles.styles_of(header), "[v4 styles]" in header.lower()
    return {
        name: {"marks": styles.marks_of(style, found), "place": styles.place_of([], style, is_ssa)}
        for name, style in found.items()
    }


def _blocks(alignment: Alignment) -> list[str]:
    """Return what an SRT or WebVTT file holds between its cues and after them."""
    source = alignment.source or {}
    blocks = [source.get("footer"), *((line.source or {}).get("before") for line in alignment.lines)]
    return list(filter(None, blocks)) if source.get("format") in ("srt", "vtt") else []


def _rows(block: str) -> list[str | dict[str, Any]]:
    """Divide a block into rows and line ends. A row of times is cut at its stamps, so that the page parses none."""
    parts: list[Any] = restamp.LINE_END.split(block)
    lines = [row.replace("\ufeff", " ").strip() for row in parts[::2]]
    for at, timing in find_timings(lines).items():
        row = parts[2 * at]
        indent = row.replace("\ufeff", " ").index(lines[at])
        a, b, c, d = (indent + edge for name in ("start", "end") for edge in timing.found.span(name))
        parts[2 * at] = {"times": (timing.start, timing.end), "parts": (row[:a], row[a:b], row[b:c], row[c:d], row[d:])}
    return parts
