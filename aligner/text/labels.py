"""Speaker labels and time stamps at the start of a line, as people and transcription services type them.

Many look like prose: "10:30", "John 3:16", a heading. So each form counts only where the whole text bears it out.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import regex

from aligner.text.scripts import UNSPACED

CLOCK = r"\d{1,3}:[0-5]\d(?::[0-5]\d(?::\d\d)?)?(?:[.,]\d{1,3})?"
CLOCKS = rf"{CLOCK}(?:\h*(?:-{{1,2}}>|[-–—→])\h*{CLOCK})?"
_STAMP = rf"(?:\[\h*{CLOCKS}\h*\]|\({CLOCKS}\)|<{CLOCK}>|\{{{CLOCK}\}}|{CLOCKS}(?=[:\]*]*(?:\s|$)))"
_ROLES = "speaker|spk|sprecher|locuteur|hablante|orador|спикер|participant|interviewer|interviewee|respondent|moderator"
_NUMBERED = (
    rf"(?i:(?:{_ROLES}|说话人|发言人|話者|화자)[ _-]?\#?\d{{1,3}}|speaker[ _][a-z]|un(?:known|identified)\ speaker)"
)
_PART = rf"(?![{UNSPACED}])[\p{{Lu}}\p{{Lo}}][\p{{L}}\p{{M}}\d.'’_-]{{0,20}}"
_PARTICLE = r"(?:(?:van|von|de[lnr]?|d[aiu]|d[ao]s|l[ae]|te[nr]|bin|ibn|&)\ ){0,2}(?:[ae]l-|d['’])?"
_NAME = rf"(?:{_NUMBERED}|[{UNSPACED}]{{1,5}}|{_PART}(?:,?\ (?:{_PARTICLE}{_PART}|\#?\d+(?![\d:]\d))){{0,4}}?)"
_FEW_WORDS = r"\p{L}[\p{L}\p{M}\d.'’/-]{0,20}(?:\ [\p{L}\p{M}\d.'’/-]{1,20}){0,4}"
_BOLD = r"(?:\*\*|__|\*)?"
_ROLE = r"(?:\ [(\[](?:[^()\[\]\d\s]{1,20}\ ?){1,3}+[)\]])?"
_WHO = rf"{_BOLD}(?:(?P<name>{_NAME})|\[(?P<name>{_NAME})\]){_ROLE}{_BOLD}"
_COLON = rf"(?P<colon>\h?[:：]){_BOLD}"
# The start of a line: a stamp `before`, a `label`, or both. A label may hold an `inner` stamp, or have one `after` it.
# The empty groups mark the doubtful labels: no space after the colon, no capital, any few words, or a name alone.
# Only after a stamp in square brackets may a name be any few words, or anything in such brackets.
HEAD = regex.compile(
    rf"""
    ^\h*(?:(?:>{{2,3}}|[-–—])\h*)?
    (?:(?P<before>{_BOLD}{_STAMP}{_BOLD}(?::|\h+[-–—|](?=\h))?)\h*(?:>{{2,3}}\h*)?)?
    (?P<label>
        {_WHO} (?P<gap>\h*(?:[-–—|•·,@]\h*)?)(?P<inner>{_STAMP})
        {_BOLD}(?:{_COLON}(?=\s|$)|(?=\h*$))
      | {_WHO} {_COLON}(?:(?=\s|$)|(?<=：|[{UNSPACED}]:)|(?P<tight>)(?=[\p{{Lu}}"“¿¡]))
      | (?P<name>\p{{Ll}}{{1,20}}) {_COLON}(?P<lower>)(?=\s|$)
      | (?<=\d\]\h+){_BOLD}\[(?P<name>[^\[\]\n]{{1,80}})\]{_COLON}(?=\s|$)
      | [\[(<](?P<name>{_NUMBERED})[\])>]
      | (?P<name>{_NUMBERED}) \h+(?P<inner>{_STAMP})
      | (?<=\d\]\h+){_BOLD}(?P<name>{_FEW_WORDS}){_BOLD}{_COLON}(?P<loose>)(?=\s|$)
      | {_BOLD}(?P<name>{_NAME}){_BOLD}(?P<alone>)(?=\h*$)
    )?
    (?(colon)(?:\h+(?P<after>{_STAMP}))?)
    (?(label)|(?(before)|(*FAIL)))
    (?=\h*(?P<next>.?))
    """,
    regex.VERBOSE | regex.MULTILINE,
)
_MAY_HOLD_LABEL = regex.compile(r"[:：\d\[(<]|\n\s*\S")  # a clip's one plain line needs no closer look
IS_NUMBERED = regex.compile(_NUMBERED)
# Nobody writes a time of day or a verse like this.
_ELAPSED = regex.compile(r"^\W*(?:\[|0?0:|\d+:\d\d[:.,]\d)")
_NO_NAME = regex.compile(
    r"(?i)^(?:the|an?\ \w+|chapter|part|book|act|scene|section|verse|chorus|refrain|bridge|intro(?:duction)?|outro"
    r"|summary|abstract|conclusion|contents|preface|prologue|epilogue|step|examples?|exercises?|notes?|ingredients"
    r"|yes|yeah|no|oh|ok(?:ay)?|right|well|so|hi|hello|thanks?)\b|[.,]$|^\p{Hiragana}+$"
)
_SPEECH, _SPEECH_BELOW = regex.compile(r"\p{L}"), regex.compile(r"\h*\n\h*\S")
_STOP = regex.compile(r"(?:\A|\n|\d:\d\d|[\p{Sentence_Terminal}\p{Pe}\p{Pf}\"…—-])\h*\n\Z|\A\Z")
# Room for a title, a date and who takes part, before the first turn.
_OPENING_LINES, _OPENING_CHARACTERS = 12, 600


class Label(NamedTuple):
    """A name or a stamp. One that is not `silent` may yet be read aloud."""

    span: tuple[int, int]
    silent: bool


def find_labels(text: str) -> list[Label]:
    if not _MAY_HOLD_LABEL.search(text):
        return []
    heads = list(HEAD.finditer(text))
    return sorted([*_stamps(heads), *_names(heads), *_names_alone(text, heads)])


def possible_names(line: str) -> Iterator[tuple[int, int, str]]:
    """Where a row of the line may open with a label, and the name in that."""
    return ((*head.span("label"), head["name"]) for head in HEAD.finditer(line) if head["name"])


def reads_as_label(name: str) -> bool:
    """Tell whether a name, written with a colon at the start of a line, may be taken for a speaker's."""
    found = next(possible_names(f"{name}: "), None)
    return found is not None and found[2] == name


def is_numbered_name(name: str) -> bool:
    """Tell whether a name is a role with a number, such as "Speaker 2"."""
    return bool(IS_NUMBERED.fullmatch(name))


def _stamps(heads: list[regex.Match[str]]) -> Iterator[Label]:
    """Find the time stamps. A file types them in one way, so one that is beyond doubt vouches for all of its form."""
    forms: defaultdict[tuple[str, bool], list[regex.Match[str]]] = defaultdict(list)
    for head in heads:
        for place in filter(head.group, ("before", "inner", "after")):
            if head["alone"] is not None:
                forms[place, bool(_NO_NAME.search(head["name"]))].append(head)
            else:
                forms[place, bool(head["next"]) and (place == "after" or not head["label"])].append(head)
    for (place, opens_speech), alike in forms.items():
        witnesses = alike if opens_speech else alike + forms.get((place, True), [])
        elapsed = [head for head in witnesses if _ELAPSED.match(head[place])]
        silent = len(elapsed) > 1 or any(_is_set_apart(head, place) for head in elapsed)
        for head in alike:
            if silent or (not opens_speech and (len(alike) > 1 or (head["name"] and _is_set_apart(head, place)))):
                yield Label(head.span("label" if place == "inner" else place), silent)


def _is_set_apart(head: regex.Match[str], place: str) -> bool:
    """Whether a stamp is not part of a sentence, as it is in "Until 0:30" and "0:30 is too late"."""
    if not head[place][0].isdigit():
        return True
    if place == "inner":
        is_marked = head["gap"] != " " or head["colon"] or IS_NUMBERED.fullmatch(head["name"])
        goes_on = head.string[head.end() : head.end() + 20].lstrip()[:1].islower()
        return bool(is_marked or (_ELAPSED.match(head[place]) and _follows_a_stop(head) and not goes_on))
    return not head["next"].islower() or (place == "before" and bool(head["colon"]))


def _names(heads: list[regex.Match[str]]) -> Iterator[Label]:
    """Find the speakers' names that are marked by a colon or by brackets."""
    marked = [head for head in heads if head["name"] and head["alone"] is None and not head["inner"]]
    n_turns = Counter(head["name"] for head in marked)
    is_dialogue = 1 < len(n_turns) < len(marked) and _is_near_top(marked[0])
    stamped = [head for head in heads if head["before"]]
    stamps_open_turns = 2 * sum(bool(head["colon"]) for head in stamped) > len(stamped) + 1
    for head in marked:
        name, label = head["name"], head["label"]
        is_long = "," in name or sum(not part.islower() for part in name.split()) > 3
        if head["before"] and stamps_open_turns:
            is_label = True
        elif head["loose"] is not None:
            is_label = False
        elif head["lower"] is not None:  # Wrapped prose has "follows:" at the start of a line now and then.
            is_label = head["before"] or (is_dialogue and (n_turns[name] > 1 or _follows_a_stop(head)))
        elif head["tight"] is not None:
            is_label = n_turns[name] > 1 or (name.isupper() and len(name) > 1 and len(marked) > 1)
        else:
            is_label = not is_long or n_turns[name] > 1 or head["before"] or label.startswith(("*", "_", "["))
        if is_label:
            # Nobody reads out a name that comes with a time stamp in every paragraph, or is in brackets after one.
            is_stamped = bool(_ELAPSED.match(head["before"] or "")) and (n_turns[name] > 1 or "[" in label)
            yield Label(head.span("label"), is_stamped or ("_" in name and bool(IS_NUMBERED.fullmatch(name))))


def _names_alone(text: str, heads: list[regex.Match[str]]) -> Iterator[Label]:
    """Find the speakers' names on lines of their own. A heading looks the same, so each name needs other evidence."""
    alone = [head for head in heads if head["alone"] is not None and not _NO_NAME.search(head["name"])]
    with_colon = {head["name"] for head in heads if head["colon"] and head["lower"] is None}
    speakers = with_colon | _names_that_take_turns(_turn_openers(text, alone))
    for head in alone:
        if head["name"] in speakers or is_numbered_name(head["name"]):
            yield Label(head.span("label"), silent="_" in head["name"])


def _turn_openers(text: str, alone: list[regex.Match[str]]) -> list[regex.Match[str]]:
    """Keep the lone names that follow the end of a sentence, and have speech before the next such name."""
    ends = [head.start() for head in alone[1:]] + [len(text)]
    with_ends = zip(alone, ends, strict=False)
    return [head for head, end in with_ends if _follows_a_stop(head) and _SPEECH.search(text, head.end(), end)]


def _names_that_take_turns(turns: list[regex.Match[str]]) -> set[str]:
    """Return the names that come back as speakers do and headings do not. In a dialogue, others count too."""
    n_turns = Counter(head["name"] for head in turns)
    recurring = {name for name, n in n_turns.items() if n > 1}
    if turns and _is_near_top(turns[0]):
        # In a script with no capitals, any short line could be a name.
        capitalised = {name for name in n_turns if name[0].isupper()}
        is_screenplay = len(n_turns) > 1 and all(_opens_paragraph(head) and head["name"].isupper() for head in turns)
        most_recur = 2 * sum(n_turns[name] for name in recurring) >= len(turns)
        if is_screenplay or (most_recur and (len(recurring) > 1 or recurring & capitalised)):
            return recurring | capitalised
    after_a_stamp = {head["name"] for head in turns if head["before"]}
    return recurring & after_a_stamp


def _follows_a_stop(head: regex.Match[str]) -> bool:
    """Whether the line above is blank, or ends a sentence."""
    above = head.string[max(0, head.start() - 80) : head.start()]
    return bool(head["before"] or _STOP.search(above))


def _opens_paragraph(head: regex.Match[str]) -> bool:
    """Tell whether text follows on the next line. A heading has a blank line there."""
    return bool(_SPEECH_BELOW.match(head.string, head.end()))


def _is_near_top(head: regex.Match[str]) -> bool:
    return head.start() <= _OPENING_CHARACTERS and head.string.count("\n", 0, head.start()) <= _OPENING_LINES
