"""The files that a batch writes beside an item's result. They follow the result, unless a person has changed them."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from aligner import writers
from aligner.base.digests import digest
from aligner.base.files import drafting, encode, refusing
from aligner.errors import AlignerError
from aligner.formats.results.ownership import Ledger, digest_of, has_edits
from aligner.result import Alignment

AS_TYPED = "as typed"  # stands for a format that no result can be written in
_SUFFIXES = {name: writers.extension_of(name) for name in writers.FORMATS} | {"whisper": ".whisper.json"}


@dataclass(frozen=True)
class Style:
    """How a file is written from a result."""

    format: str
    subtitles: writers.Subtitles = field(default_factory=writers.Subtitles)

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get(self.format, "")

    def to_dict(self) -> dict[str, Any]:
        is_subtitles = self.format != AS_TYPED and writers.is_subtitles(self.format)
        options = asdict(self.subtitles)
        tiers = {"syllables": True} if options.pop("syllables") and self.format in writers.WITH_TIERS else {}
        return {"format": self.format, **(options if is_subtitles else tiers)}

    @classmethod
    def from_dict(cls, stored: Any) -> "Style | None":
        with suppress(AlignerError, AttributeError, KeyError, TypeError):
            options = {key: value for key, value in stored.items() if key != "format"}
            if stored["format"] in writers.FORMATS:
                return cls(stored["format"], writers.Subtitles(**options))
        return None


class Plan(NamedTuple):
    """The files that are to be written, and those that would be but have to stay."""

    due: dict[str, Style]
    staying: list[str]


class Beside:
    """`path` is the result's, and `saved` the result that is there now, if any. `audio` is the recording, if known."""

    def __init__(self, path: str, saved: Alignment | None, audio: str | None = None) -> None:
        self._path = os.path.abspath(path)
        self._saved = saved
        self._audio = audio
        self._ledger = Ledger(path)

    def plan(self, asked: dict[str, Style], new: Alignment | None = None) -> Plan:
        """What to do for the `asked` files and those of earlier runs. `new` is to replace the saved result."""
        plan = Plan({}, [])
        for path, style in (self._earlier() | asked).items():
            if not new and self._is_current(path, style, path in asked):
                continue
            if self._ledger.may_replace(path, partial(self._is_recognised, path, style, new)):
                plan.due[path] = style
            else:
                plan.staying.append(path)
        return plan

    def render(self, result: Alignment, due: dict[str, Style]) -> dict[str, bytes]:
        return {path: self._render(result, path, style) for path, style in due.items()}

    def remove(self, due: dict[str, Style]) -> None:
        """Done before a result is replaced, so that a kill can leave a file missing but not stale."""
        for path in due:
            with refusing(path):
                Path(path).unlink(missing_ok=True)

    def write(self, result: Alignment, due: dict[str, Style], contents: dict[str, bytes]) -> None:
        for path, style in due.items():
            with drafting(path) as write:
                write(contents[path])
                self._ledger.record(path, digest(contents[path]), style=style.to_dict(), result=digest_of(result))

    def _earlier(self) -> dict[str, Style]:
        """The files of earlier runs that are still there."""
        stem = self._path.removesuffix(".json")
        named = {stem + suffix: name for name, suffix in reversed(_SUFFIXES.items()) if suffix in self._listed}
        styles: dict[str, Style | None] = {path: Style(name) for path, name in named.items()}
        styles |= {path: Style.from_dict(notes.get("style")) for path, notes in self._ledger.notes()}
        own = {path: style for path, style in styles.items() if os.path.dirname(path) == os.path.dirname(stem)}
        return {path: style for path, style in own.items() if style and os.path.isfile(path)}

    @cached_property
    def _listed(self) -> dict[str, str]:
        """By suffix, the digests of the styles that the result lists. They serve where the ledger is silent."""
        state = (self._saved.extra or {}).get("batch") if self._saved else None
        listed = state.get("outputs") if isinstance(state, dict) else None
        return listed if isinstance(listed, dict) else {}

    def _is_listed(self, style: Style) -> bool:
        return self._listed.get(style.suffix) == settings_digest(style.to_dict())

    def _is_current(self, path: str, style: Style, is_asked: bool) -> bool:
        """Whether the file was written from the saved result as it is now and, if it `is_asked` for, in that style."""
        if not (self._saved and os.path.isfile(path)):
            return False
        if self._ledger.knows(path):
            notes = self._ledger.latest(path)
            is_alike = settings_digest(notes.get("style") or {}) == settings_digest(style.to_dict())
            return is_alike and notes.get("result") == digest_of(self._saved)
        return (self._is_listed(style) or not is_asked) and not has_edits(self._saved)

    def _is_recognised(self, path: str, style: Style, new: Alignment | None) -> bool:
        """Whether a file that the ledger lacks is just what the saved result gives, or the new one."""
        if style.format == AS_TYPED:
            return False
        if style.format in writers.WITH_SOUND:  # nobody corrects those
            return self._is_listed(style)
        content, styles = Path(path).read_bytes(), dict.fromkeys((style, Style(style.format)))
        with suppress(AlignerError):
            return content in (self._render(one, path, how) for one in (self._saved, new) if one for how in styles)
        return False

    def _render(self, result: Alignment, path: str, style: Style) -> bytes:
        request = writers.Request(path, self._audio, style.subtitles, folder=os.path.dirname(path))
        return encode(writers.render(result, style.format, request))


def settings_digest(values: dict[str, Any]) -> str:
    """Unset values are left out, so that a release with a new option redoes nothing."""
    return digest(json.dumps({key: value for key, value in values.items() if value}, sort_keys=True).encode())
