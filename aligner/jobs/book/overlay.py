"""A chapter's media overlay: spans around its sentences or words, and the SMIL document that times them."""

import re
from collections.abc import Iterator, Mapping
from itertools import count, pairwise
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from aligner.base.timestamps import format_time
from aligner.base.xml import Edit, edited
from aligner.formats.epub.package import link_to
from aligner.formats.epub.page import Fragment, Page
from aligner.jobs.book.script import Script
from aligner.jobs.book.settle import Spoken

ACTIVE_CLASS = "-epub-media-overlay-active"
STYLE = f""".{ACTIVE_CLASS} {{
  background-color: #ffe680;
  color: #000;
}}
"""
_LETTER = re.compile(r"[^\W_]")


class Phrase(NamedTuple):
    """What is lit at one time."""

    fragment: Fragment
    recording: int
    start_ms: int
    end_ms: int


def phrases_of(page: Page, spoken: Spoken, script: Script, by_word: bool) -> Iterator[Phrase]:
    """A sentence that starts or ends inside an element is lit in parts, so that no element is cut in two."""
    first = int(script.chars[spoken.claim.sentence, 0])
    words = [(first + int(a), first + int(b), start) for a, b, start, _ in spoken.claim.words.tolist()]
    # A word's opening quote may lie in another element than its letters.
    onsets = [(found.start() if (found := _LETTER.search(page.text, a, b)) else a, start) for a, b, start in words]
    spans = [(a, b) for a, b, _ in words] if by_word else list(_read_parts(spoken, script))
    timed, supply = [], iter(onsets)
    onset = next(supply, None)
    for fragment in (fragment for span in spans for fragment in page.fragments(*span)):
        if onset and onset[0] < fragment.after:
            timed.append((fragment, onset[1]))
        while onset and onset[0] < fragment.after:
            onset = next(supply, None)
    edges = [round(1000 * at) for at in (spoken.start, *(start for _, start in timed[1:]), spoken.end)]
    for (fragment, _), (start_ms, end_ms) in zip(timed, pairwise(edges), strict=False):
        if start_ms < end_ms:
            yield Phrase(fragment, spoken.recording, start_ms, end_ms)


def _read_parts(spoken: Spoken, script: Script) -> Iterator[tuple[int, int]]:
    """Give the offsets in the page of a sentence, less what the narrator leaves out."""
    first, after = script.chars[spoken.claim.sentence].tolist()
    edges = [first, *(first + at for part in spoken.unread for at in part), after]
    return ((start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end)


def overlay(
    page: Page, phrases: list[Phrase], path: str, smil_path: str, style_path: str, audio_paths: Mapping[int, str]
) -> tuple[bytes, bytes]:
    """The page at `path` with its spans and a link to the highlight's style, and its SMIL document."""
    taken = {value for element in page.root.walk() for key, value in element.attributes.items() if key.endswith("id")}
    names = (name for number in count(1) if (name := f"ra{number}") not in taken)
    edits, pars, own = list[Edit](), [], link_to(path, smil_path)
    sounds = {number: quoteattr(link_to(sound, smil_path)) for number, sound in audio_paths.items()}
    for (fragment, recording, start_ms, end_ms), name in zip(phrases, names, strict=False):
        edits.append((fragment.start, fragment.start, f'<{fragment.prefix}span id="{name}">'))
        edits.append((fragment.end, fragment.end, f"</{fragment.prefix}span>"))
        clip = f'clipBegin="{format_time(start_ms / 1000)}" clipEnd="{format_time(end_ms / 1000)}"'
        pars.append(f'    <par id="{name}"><text src="{own}#{name}"/><audio src={sounds[recording]} {clip}/></par>\n')
    if (head := page.root.find("head")) and head.inner_end < head.end:
        link = f'<{head.prefix}link rel="stylesheet" type="text/css" href="{link_to(style_path, path)}"/>'
        edits.append((head.inner_end, head.inner_end, link))
    smil = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<smil xmlns="http://www.w3.org/ns/SMIL" version="3.0">\n'
        f"  <body>\n{''.join(pars)}  </body>\n</smil>\n"
    )
    return edited(page.data, edits), smil.encode()
