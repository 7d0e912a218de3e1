"""Find the sentences of a paragraph, in any language: ICU's rules, mended for abbreviations and quotes."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex

from aligner.text.notes import find_notes
from aligner.text.words import Span, split_words

# These stand before a name, so a capital after them opens no sentence. ICU's own lists exist for seven languages, lack
# "Dr." and "St.", and hold "Go." and "No.".
TITLES = (
    "Mr Mrs Ms Messrs Mx Dr Drs Prof St Ste Mt Ft Rev Revd Fr Hon Gov Sen Rep Pres Gen Col Maj Capt Cpt Cmdr Lt Lieut"
    " Sgt Cpl Pvt Adm Insp Supt Det Wm Chas Geo Thos Jas vs viz cf"
    " Mme Mmes Mlle Mlles MM Mgr Sr Sra Sres Srta Dra Dña Sta Sto Lic Ing Av Avda Exmo Sig Dott Avv Dhr Mevr dhr mevr"
    " Hr Hrn Frl Dipl bzw ca vgl Vgl sog geb inkl evtl ggf hl prof dr mgr inż ul św tzw np"
    " ул им св тов проф акад гр оз пос डॉ श्री"
)
BEFORE_NUMBER = "no nos nr núm n p pp pág s vol vols ch chap kap cap fig figs abb art abs sec op bd vv ver стр рис гл"
MONTHS = "jan feb mar apr jun jul aug sep sept oct nov dec"
_TITLE = regex.compile(
    r"""(?r)(?<![\p{L}\p{M}\d'’°])
    (?: \L<titles> | \L<shouted> | (?!I\.)\p{Lu} | (?<=^|(?<![\p{L}])\p{Lu}\.\ ?)I | [гсzuvd]
      | e\.\ ?g | i\.\ ?e | \p{Ll}\.\ \p{Ll} | т\.\ ?е | ^\d{1,3} | ^[IVX]{1,5} )\.\s*$""",
    regex.VERBOSE,
    titles=TITLES.split(),
    shouted=[title.upper() for title in TITLES.split()[:10]],
)
_COUNTS = regex.compile(r"(?ri)\b\L<short>\.\s*$", short=f"{BEFORE_NUMBER} {MONTHS}".split())
_NUMBER = regex.compile(r"\d|[IVXLC]+\b(?!['’ ]\p{Ll})")
_ORDINAL = regex.compile(r"(?ri)\b(?:[aiz]u?m|vom|beim|d(?:e[mnrs]|ie|as)|(?:sein|ihr)e[mnrs]?)\s\d{1,3}\.\s*$")
_INITIALS = regex.compile(r"(?r)(?<![\p{L}.])(?:\p{Lu}\.){2,}\s*$")
_OPENS_ENGLISH = regex.compile(r"\W*(?:The|An?|He|She|It|We|They|I|You|But|And|Then|This|That|There|In|So)\b")
_QUESTION = regex.compile(r"""(?r)[?!…]\s?[\p{Pf}\p{Pi}"']\s*$""")
_SAID = "(?:said|asked|cried|replied|answered|shouted|whispered|exclaimed|called|demanded|muttered)"
_TAG = regex.compile(rf"(?:I|(?:\p{{Lu}}\p{{L}}+\.?\s){{0,2}}\p{{Lu}}\p{{L}}+)\s{_SAID}(?:\s\p{{L}}+ly)?[.,]")
_GOES_ON = regex.compile(r"[-–—\s]*\p{Ll}|[,;:、，]|と|って")
_OPENER = regex.compile(r"(?r)[\p{Ps}“‘]+$")
_TRAILER = regex.compile(r"(?:(?:[»›”]\p{P}*(?=\s|$)|\[\d{1,3}\]|\.(?!\S))\s*)+")
_NEW_TURN = regex.compile(r"(?<=\p{Sentence_Terminal}\s)[—–]\s?[¿¡]?\p{Lu}")
_STOP = regex.compile(r"""(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}"'\s]*$""")
_GREEK = regex.compile(r"\p{Greek}{3}")
_LIKE_A_SPACE = regex.compile(r"[\s\p{Cs}]")  # ICU ends a sentence at every line end, and refuses surrogates
_REACH = 40  # characters that a rule looks at


def find_sentences(text: str, paragraphs: list[Span]) -> list[Span]:
    """The sentences of these spans of the text, with no space at either end. None ends in a word, label or bracket."""
    notes, sentences = [note.span for note in find_notes(text)], []
    for start, end in paragraphs:
        cuts = [start + cut for cut in _cuts(_LIKE_A_SPACE.sub(" ", text[start:end]))]
        if not all(text[cut - 1].isspace() for cut in cuts):
            words = [(start + a, start + b) for a, b, _ in split_words(text[start:end])[0]]
            cuts = _outside(words, cuts)
        sentences += [(a, a + len(text[a:b].rstrip())) for a, b in pairwise([start, *_outside(notes, cuts), end])]
    return sentences


def ends_sentence(before: str, after: str) -> bool:
    """Tell whether a sentence ends between a text and the word that follows it."""
    before = before[-_REACH:]
    return bool(_STOP.search(before)) and not _goes_on(f"{before} ", after)


def _outside(spans: list[Span], cuts: list[int]) -> list[int]:
    return [cut for cut in cuts if not ((n := bisect_left(spans, (cut,))) and spans[n - 1][1] > cut)]


def _cuts(paragraph: str) -> Iterator[int]:
    """Where each sentence but the first starts."""
    from icu4py.breakers import SentenceBreaker

    locale = "el" if _GREEK.search(paragraph) else "und"  # the Greek question mark is a semicolon
    proposed = set(accumulate(map(len, SentenceBreaker(paragraph, locale))))
    last = 0
    for at in sorted(proposed | {found.start() for found in _NEW_TURN.finditer(paragraph)}):
        if opener := _OPENER.search(paragraph, max(last, at - _REACH), max(last, at)):
            at = opener.start()
        if trailer := _TRAILER.match(paragraph, at):
            at = trailer.end()
        before, after = paragraph[max(last, at - _REACH) : at], paragraph[at : at + _REACH]
        if any(map(str.isalnum, before)) and any(map(str.isalnum, after)) and not _goes_on(before, after):
            yield (last := at)


def _goes_on(before: str, after: str) -> bool:
    return bool(
        _GOES_ON.match(after)
        or _TITLE.search(before)
        or _ORDINAL.search(before)
        or (_COUNTS.search(before) and _NUMBER.match(after))
        or (_QUESTION.search(before) and _TAG.match(after))
    ) and not (_INITIALS.search(before) and _OPENS_ENGLISH.match(after))
