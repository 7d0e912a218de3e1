"""Choose where pronunciations come from."""

import os

from aligner.phones.dictionary import read_dictionary
from aligner.phones.g2p import FromSpelling
from aligner.phones.ipa import AsWritten, is_ipa
from aligner.phones.lexicon import Lexicon
from aligner.runtime.files import StrPath


def choose_lexicon(dictionary: StrPath | None, text: str = "") -> Lexicon:
    """`dictionary` is a file, or "ipa" to say that the transcript's `text` is IPA."""
    if dictionary is None:
        return AsWritten() if is_ipa(text) else FromSpelling()
    path = os.path.expanduser(dictionary)
    return AsWritten() if path.lower() == "ipa" and not os.path.isfile(path) else read_dictionary(path)
