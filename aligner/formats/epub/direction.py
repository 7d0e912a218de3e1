"""EPUB 3 forbids `direction` and `unicode-bidi` in CSS. Take them out, and tell which elements they applied to."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aligner.base.xml import Element

_COMMENT = r"/\*.*?\*/|<!--|-->|<!\[CDATA\[|\]\]>"
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|url\([^)"']*\)"""
_DECLARATION = re.compile(r"(?<![^\s{;])(direction|unicode-bidi)\s*:\s*([\w-]*)[^;{}]*+(?:;|(?=\})|\Z)", re.IGNORECASE)
_BLOCK = re.compile(r"(?<![^{};])([^{};]*+)\{([^{}]*+)\}")
_IMPORT = re.compile(r"""@import\s*(?:url\(\s*)?["']?([^"');]+)""", re.IGNORECASE)
_STEP = re.compile(r"(>?)\s*([^\s>]+)")
_TEST = re.compile(r"""\*|([.#]?)([\w-]+)|\[(?:xml\|)?([\w-]+)(?:(\|?=)["']?([\w-]*)["']?)?\]|:lang\(([\w-]+)\)""")


class Rule(NamedTuple):
    selector: str
    declarations: dict[str, str]


def without_direction(css: str) -> tuple[str, dict[str, str]]:
    """Give a style sheet or a `style` attribute without these declarations, and their values."""
    found = list(_DECLARATION.finditer(_blanked(css, literals_too=True)))
    for one in reversed(found):
        css = css[: one.start()] + css[one.end() :]
    return css, {one[1].lower(): one[2].lower() for one in found}


def direction_rules(css: str) -> Iterator[Rule]:
    """List the rules of a style sheet that have such declarations."""
    uncommented = _blanked(css)
    for block in _BLOCK.finditer(_blanked(css, literals_too=True)):
        if declarations := without_direction(block[2])[1]:
            selectors = uncommented[block.start(1) : block.end(1)]
            yield from (Rule(selector.strip(), declarations) for selector in selectors.split(","))


def imports(css: str) -> list[str]:
    return [link.strip() for link in _IMPORT.findall(_blanked(css))]


def applying(rules: Sequence[Rule], path: Sequence[Element]) -> dict[str, str]:
    """Give the declarations that win for the last element of a path from the root."""
    matching = [rule for rule in rules if _matches(_STEP.findall(rule.selector), path)]
    return {key: value for rule in sorted(matching, key=_specificity) for key, value in rule.declarations.items()}


def _blanked(css: str, literals_too: bool = False) -> str:
    """Put spaces for comments, and perhaps for strings and URLs, so that all else keeps its place."""

    def blank(found: re.Match[str]) -> str:
        return " " * len(found[0]) if found[1] or literals_too else found[0]

    return re.sub(f"({_COMMENT})|{_LITERAL}", blank, css, flags=re.DOTALL)


def _specificity(rule: Rule) -> tuple[int, int, int]:
    starts = [found[0][0] for found in _TEST.finditer(rule.selector)]
    return starts.count("#"), sum(start in ".[:" for start in starts), sum(map(str.isalpha, starts))


def _matches(steps: list[tuple[str, str]], path: Sequence[Element]) -> bool:
    """Match a selector with descendant and child combinators. One with anything unknown matches nothing."""
    if not steps or not path:
        return False
    *above, (is_child, compound) = steps
    if _TEST.sub("", compound) or not all(_passes(test, path) for test in _TEST.finditer(compound)):
        return False
    depths = [len(path) - 1] if is_child else range(len(path))
    return not above or any(_matches(above, path[:depth]) for depth in depths)


def _passes(test: re.Match[str], path: Sequence[Element]) -> bool:
    sign, name, key, operator, value, language = test.groups()
    attributes = path[-1].attributes
    if language:
        stated = (one.attributes.get("xml:lang") or one.attributes.get("lang") for one in reversed(path))
        return f"{next(filter(None, stated), '')}-".lower().startswith(f"{language.lower()}-")
    if key:
        own = attributes.get(key, attributes.get(f"xml:{key}"))
        return own is not None and (not operator or own == value or (operator == "|=" and own.startswith(f"{value}-")))
    if sign:
        return name in attributes.get("class" if sign == "." else "id", "").split()
    return not name or name.lower() == path[-1].tag
