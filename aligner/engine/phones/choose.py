"""Choose where pronunciations come from."""

import os

from aligner.base.files import StrPath
from aligner.engine.phones.dictionary import read_dictionary
from aligner.engine.phones.g2p import FromSpelling
from aligner.engine.phones.ipa import AsWritten, is_ipa
from aligner.engine.phones.lexicon import Lexicon


def choose_lexicon(dictionary: StrPath | None, text: str = "") -> Lexicon:
    """`dictionary` is a file, or "ipa" to say that the transcript's `text` is IPA."""
    if dictionary is None:
        return AsWritten() if is_ipa(text) else FromSpelling()
    path = os.path.expanduser(dictionary)
    return AsWritten() if path.lower() == "ipa" and not os.path.isfile(path) else read_dictionary(path)
