"""Which of a corpus's columns holds what."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

# The usual names of each column, the likeliest first.
AUDIO = ("audio", "audio_filepath", "audio_path", "audio_file", "path", "file_name", "filename", "file", "wav")
TEXT = ("text", "sentence", "transcript", "transcription")
LANGUAGE = ("language", "lang")
SPEAKER = ("speaker", "speaker_id", "spk_id", "client_id")


@dataclass(frozen=True)
class Columns:
    """Those that the user has named. With `transcribe`, an item may have no text."""

    audio: str | None = None
    text: str | None = None
    id: str | None = None
    transcribe: bool = False

    def without_text(self, lack: str) -> str | None:
        """Give the problem of an item that has no text, if that is one."""
        return None if self.transcribe else f"{lack}; --transcribe makes one"


def plain(name: str) -> str:
    """Spell a column's name in lower case, with underscores between its words."""
    return "_".join(name.lower().replace("-", " ").split())


def choose(names: Collection[str], named: str | None, usual: Sequence[str]) -> str | None:
    """Find the column that was `named`, or else the first with a `usual` name, however it is spelt."""
    spelt = {plain(name): name for name in reversed(list(names))}
    if named:
        return named if named in names else spelt.get(plain(named))
    return next((spelt[name] for name in usual if name in spelt), None)
