"""Find what a transcript holds besides speech: labels, time stamps, brackets, music signs and ruby readings."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import regex

from aligner.text.labels import CLOCK, CLOCKS, find_labels

_READING = r"[\p{Hiragana}\p{Katakana}\p{Bopomofo}ー・ˊˇˋ˙\ ]{1,30}"
_PINYIN = r"(?=[a-zA-Z\ ']{0,30}[āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ])[\p{Latin}\ ']{1,30}"
_GLOSS = rf"(?:(?<=[\p{{Han}}ヶ].)(?:{_READING}|{_PINYIN})|(?<=\p{{Hangul}}.)\p{{Han}}{{1,12}})"
INLINE = regex.compile(
    rf"""
      (?P<ruby>
          \({_GLOSS}\) | （{_GLOSS}） | \[{_GLOSS}\] | 【{_GLOSS}】 | 〔{_GLOSS}〕 | \{{{_GLOSS}\}}
        | (?<=[\p{{Han}}ヶ]|[|｜][^|｜《\n]{{1,20}})《{_READING}》 | [|｜](?=[^|｜《\n]{{1,20}}《{_READING}》)
        | (?:</?r(?:uby|b)>|<r[pt]>[^<\n]{{0,40}}</r[pt]>)+ )
    | (?P<silent>
          [♪♫♬♩🎵🎶][♪♫♬♩🎵🎶\ufe0f]*
        | (?: \[{CLOCKS}\] | \((?=0?0:|\d+:\d\d:){CLOCKS}\) | <{CLOCK}> | \#{CLOCK}(?:-\d)?\# )(?:\p{{P}}+(?!\S))? )
    | (?: \[[^\[\]]{{1,300}}\] | (?<![\p{{Ll}}\p{{Lu}}])\([^()]{{1,300}}\) | （[^（）]{{1,300}}） | 【[^【】]{{1,300}}】
        | (?<!\S)(?: \{{[^{{}}\n]{{1,40}}\}} | <[\w -]{{1,40}}> | \*[\w -]{{1,40}}\* ) )
      (?:\p{{P}}+(?!\S))?
    """,
    regex.VERBOSE,
)
_MAY_HOLD_INLINE = re.compile(r"[♪♫♬♩🎵🎶\[(（【〔《{<*#]")


class Kind(Enum):
    ASIDE = auto()  # may be read aloud
    SILENT = auto()
    RUBY = auto()  # silent, and may stand inside a word


class Note(NamedTuple):
    span: tuple[int, int]
    kind: Kind


def find_notes(text: str) -> Iterator[Note]:
    """Yield the notes in order. Of two that overlap the earlier is kept, and a label outranks a bracket."""
    notes = [Note(span, Kind.SILENT if silent else Kind.ASIDE) for span, silent in find_labels(text)]
    for found in INLINE.finditer(text) if _MAY_HOLD_INLINE.search(text) else ():
        notes.append(Note(found.span(), Kind.RUBY if found["ruby"] else Kind.SILENT if found["silent"] else Kind.ASIDE))
    done = 0
    for note in sorted(notes, key=lambda note: note.span[0]):
        if note.span[0] >= done:
            yield note
            done = note.span[1]
