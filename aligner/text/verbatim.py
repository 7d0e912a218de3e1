"""Tell a verbatim record of talk, which was typed from the sound, from a text that somebody reads out."""

import re

from aligner.text.transcript import Transcript

_HESITATIONS = frozenset(["uh", "um", "uhm", "erm", "euh", "äh", "ähm", "ehm", "mm", "hmm", "mhm", "mm-hmm", "uh-huh"])
_ALSO_A_WORD = {"de": "um", "pt": "um", "is": "um", "lb": "um"}
_CANDIDATE = re.compile(r"(?<![\w-])(?<!\d )[uemhäUEMHÄ][hmru][\w-]{0,4}(?![\w-])")
_FEWEST, _MOST_CHARS_EACH = 2, 600


def is_verbatim(transcript: Transcript, language: str) -> bool:
    """Tell whether the text writes down hesitations all along. Subtitles do not count, since they hold signs too."""
    if transcript.source:
        return False
    found = (word.lower() for word in _CANDIDATE.findall(transcript.text))
    n_found = sum(word in _HESITATIONS and word != _ALSO_A_WORD.get(language) for word in found)
    return n_found >= max(_FEWEST, len(transcript.text) / _MOST_CHARS_EACH)
