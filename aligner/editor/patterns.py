"""Translate our regular expressions into JavaScript's, so that the page needs no copies of them.

It knows the syntax that those in rules.py use. A test compares what each of them finds here and there.
"""

import re
from collections import Counter
from typing import TypeAlias

import regex

Pattern: TypeAlias = re.Pattern[str] | regex.Pattern[str]

_TOKEN = regex.compile(
    r"""\[\^?(?:\\.|[^\]\\])+\] | \\[pP]\{[^}]+\} | \\(?:x..|u....|U........|.)
    | \(\?(?:P<\w+>|i:|<?[=!]|:) | (?:[*+?]|\{\d+,?\d*\})[+?]? | .""",
    regex.VERBOSE | regex.DOTALL,
)
_ESCAPE = regex.compile(r"\\(?:[pP]\{[^}]+\}|U........|.)", regex.DOTALL)
_SCRIPT = re.compile(
    r"(?<=\\[pP]\{)(?=(?:Han|Hangul|Hiragana|Katakana|Bopomofo|Latin|Thai|Lao|Khmer|Myanmar|Tibetan)\})"
)
# The members of each class, which differ between the two modules. To `re`, four control characters are spaces too.
_SETS_OF_REGEX = {
    r"\d": r"\p{Nd}",
    r"\h": r"\t\p{Zs}",
    r"\s": r"\p{White_Space}",
    r"\S": r"\P{White_Space}",
    r"\w": r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}",
}
_SETS_OF_RE = _SETS_OF_REGEX | {
    r"\s": r"\p{White_Space}\x1c-\x1f",
    r"\S": r"\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Cs}\p{Co}\p{Cn}",
    r"\w": r"\p{L}\p{N}_",
}


def translated(pattern: Pattern) -> tuple[str, str]:
    """Return the source and the flags. A group's name gets a `$` and a number, since older engines want it unique."""
    sets = _SETS_OF_RE if isinstance(pattern, re.Pattern) else _SETS_OF_REGEX
    word = sets[r"\w"]
    is_multiline = pattern.flags & re.MULTILINE
    outside_sets = {name: f"[{members}]" for name, members in sets.items()} | {
        r"\W": f"[^{word}]",
        r"\A": "^",
        r"\Z": "$",
        ".": r"[^\n]",
        "^": r"(?<=^|\n)" if is_multiline else "^",
        "$": r"(?=\n|$)" if is_multiline else r"(?=\n?$)",
        "]": r"\]",
        "}": r"\}",
    }

    def escape(found: regex.Match[str]) -> str:
        typed = found[0]
        if typed[1] == "U":
            return rf"\u{{{typed[2:]}}}"
        return sets.get(typed, _SCRIPT.sub("sc=", typed)) if typed[1].isalnum() else rf"\u{{{ord(typed[1]):x}}}"

    parts, names = [], Counter[str]()
    ignores_case = [False]  # in each open group
    for token in _TOKEN.findall(pattern.pattern):
        if token.isspace() and pattern.flags & re.VERBOSE:
            continue
        if token[0] == "(":
            ignores_case.append(ignores_case[-1] or token == "(?i:")
            names[token] += 1
            token = f"(?{token[3:-1]}${names[token]}>" if token.startswith("(?P") else token.replace("i", "")
        elif token == ")":
            ignores_case.pop()
        elif token[0] in "*+?{" and len(token) > 1:
            token = token.removesuffix("+")  # Ours are possessive only for speed.
        elif token in outside_sets:
            token = outside_sets[token]
        elif ignores_case[-1] and "\\" not in token and token != token.swapcase():
            token = f"[{token.strip('[]')}{token.strip('[]').swapcase()}]"
        else:
            token = _ESCAPE.sub(escape, token)
        parts.append(token)
    return "".join(parts), "iu" if pattern.flags & re.IGNORECASE else "u"
