"""Where the phones of realigned words come from, so that they are in the same symbols as the rest of their result."""

import tempfile
from pathlib import Path

import regex

from aligner.base.files import encode
from aligner.engine.phones.choose import choose_lexicon
from aligner.engine.phones.lexicon import Lexicon
from aligner.errors import TranscriptError
from aligner.result import Alignment

_OUTER_PUNCTUATION = regex.compile(r"^[^\w']+|[^\w']+$")


def lexicon_of(result: Alignment) -> Lexicon:
    """Choose the source that the result was made with.

    Of a dictionary it has only the name, and no request opens a file, so the result's own words stand in for it.
    """
    source = result.made_with.get("pronunciations", "spelling")
    if source in ("spelling", "ipa"):
        return choose_lexicon("ipa" if source == "ipa" else None)
    entries = {
        f"{_OUTER_PUNCTUATION.sub('', word.text) or word.text}\t{' '.join(phone.text for phone in word.phones)}\n"
        for word in result.words
        if word.phones
    }
    with tempfile.TemporaryDirectory(prefix="align-") as folder:
        path = Path(folder, "phones.dict")
        path.write_bytes(encode("".join(sorted(entries))))
        try:
            return choose_lexicon(path)
        except TranscriptError:
            raise TranscriptError(f"the result has too few phones from {source} to pronounce words like it") from None
