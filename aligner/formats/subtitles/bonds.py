"""Find the words that no cue should part: those of a name, of a numeral, and a numeral and its unit."""

from collections.abc import Sequence

import regex

from aligner.formats.subtitles.grammar import NAME_LINKS, Grammar
from aligner.text.sentences import BEFORE_NUMBER, MONTHS, TITLES

SHORT_TITLES = frozenset(f"{title}." for title in TITLES.split())
COUNTERS = frozenset(f"{short}." for short in f"{BEFORE_NUMBER} {MONTHS}".split())
SCALES = frozenset(("tsd.", "mio.", "mrd.", "mill.", "mln.", "mld.", "tys.", "тыс.", "млн.", "млрд."))

OPENING = regex.compile(r"^[^\p{L}\p{N}\p{Sc}§№#&°]+")
CLOSING = regex.compile(r"[^\p{L}\p{M}\p{N}]+$")
INITIALS = regex.compile(r"(?!I\.$)(?:\p{Lu}\.-?){1,3}")
NAME = regex.compile(r"(?:[dl]['’]|[ae]l-)?\p{Lu}(?:\p{Ll}|['’]\p{Lu}|\.)")
FIGURES = regex.compile(r"\p{Sc}?\p{N}(?:[\p{N}.,:/'’–-]*\p{N})?(?:st|nd|rd|th|er|e|º|ª)?|[IVX]{2,5}")
ORDINAL = regex.compile(r"[0-9]{1,2}\.")
DAY_AND_YEAR = regex.compile(r"[0-9]{1,2}(?:st|nd|rd|th)?, [12][0-9]{3}")
YEAR = regex.compile(r"[12][0-9]{3}")
SPACED_ABBREVIATION = regex.compile(r"(?:\p{L}|\p{Lu}{2})\. (?:\p{L}|\p{Lu}{2})\.\p{P}*")  # "z. B.", "EE. UU."
SIGN = regex.compile(r"[A-Z]{0,2}\p{Sc}|[§№#]")
ENDS_OPEN = regex.compile(r"[\p{L}\p{M}\p{N}&]$")


def bonds(texts: Sequence[str], grammar: Grammar) -> list[bool]:
    """Tell, for each of a line's words but the last, whether it is bound to the next."""
    typed = [OPENING.sub("", text) for text in texts]
    bare = [CLOSING.sub("", text) or text for text in typed]
    keys = [key_of(text) for text in bare]
    is_open = [bool(ENDS_OPEN.search(text)) for text in typed]  # no punctuation follows
    is_small = [key in grammar.opens or key in grammar.leans for key in keys]
    is_name = [bool(NAME.match(text)) for text in typed]
    is_numeral = [
        bool(FIGURES.fullmatch(text)) or all(part in grammar.numbers for part in key.split("-"))
        for text, key in zip(bare, keys, strict=True)
    ]

    def binds(k: int) -> bool:
        left, right = typed[k], keys[k + 1]
        if left in SHORT_TITLES or SPACED_ABBREVIATION.fullmatch(f"{left} {typed[k + 1]}"):
            return True
        if INITIALS.fullmatch(left) or (grammar.has_dotted_ordinals and ORDINAL.fullmatch(left)):
            opens_sentence = is_name[k + 1] and is_small[k + 1] and is_open[k + 1] and right not in NAME_LINKS
            return not opens_sentence  # as "The" does after "plan B."
        if left.lower() in SCALES:
            return not is_small[k + 1]
        if is_numeral[k + 1] and (left.lower() in COUNTERS or SIGN.fullmatch(left)):
            return True
        if k and is_name[k - 1] and DAY_AND_YEAR.fullmatch(f"{left} {right}"):
            return True
        if not is_open[k]:
            return False
        if is_numeral[k]:
            return not is_small[k + 1] and typed[k + 1] not in SHORT_TITLES
        if is_numeral[k + 1]:
            follows_numeral = k > 0 and is_numeral[k - 1] and is_open[k - 1]  # "14 h 30", "1er mai 2020"
            return is_name[k] or keys[k] in grammar.leans or (follows_numeral and not is_small[k])
        if typed[k + 1] in SHORT_TITLES and not (k and is_open[k - 1]):  # "Yesterday Dr. Miller", but "at Maple St."
            return False
        return is_name[k + 1] and (is_name[k] or keys[k] in grammar.titles)

    bound = [binds(k) for k in range(len(texts) - 1)]
    for k in range(len(texts) - 2):
        if not (is_open[k] and is_open[k + 1]):
            continue
        link = keys[k + 1]
        if is_numeral[k] and (link in grammar.parts or (link in grammar.links and is_numeral[k + 2])):
            bound[k] = bound[k + 1] = True
        elif k > 1 and is_numeral[k - 2] and link in grammar.parts and YEAR.fullmatch(bare[k + 2]):
            bound[k] = bound[k + 1] = True  # "5 de mayo de 1862"
        elif is_name[k] and link in NAME_LINKS:
            last = k + 2
            if last + 1 < len(texts) and is_open[last] and keys[last] in NAME_LINKS:  # as in "van der"
                last += 1
            if is_name[last] and typed[last] not in SHORT_TITLES:
                bound[k:last] = [True] * (last - k)
    return bound


def key_of(word: str) -> str:
    """Spell a word as the grammar's lists do."""
    return word.lower().replace("’", "'")
