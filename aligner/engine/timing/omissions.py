"""Find the short words that a transcript leaves out, which take too little time to count as untranscribed speech.

Where one is said, the decoder is sure of it, and is surprised by the word or mark that the text has there instead.
"""

import numpy as np
from anyascii import anyascii

from aligner.engine.model.force import ForcedPass
from aligner.engine.model.script import FIRST, MARK
from aligner.engine.model.vocabulary import Vocabulary
from aligner.engine.policy import Policy


def beside_omissions(
    forced: ForcedPass, rivals: np.ndarray, vocabulary: Vocabulary, policy: Policy
) -> list[tuple[int, int]]:
    """The item and number of each word that seems to hold another's sound too. `rivals` are the `Likelihood`'s."""
    tokens, own, rival = rivals.transpose(2, 0, 1)
    is_sure = (rival > policy.sure_rival) & (rival - own > policy.rival_lead)
    kinds, owners, found = forced.table[2], forced.table[3], []
    for item, place in np.argwhere(is_sure & np.isin(kinds, (FIRST, MARK))).tolist():
        words, word, is_mark = forced.scripts[item].words, int(owners[item, place]), kinds[item, place] == MARK
        said = _opening(vocabulary, tokens[item, place])
        following = words[word + is_mark : word + is_mark + 1]
        # A rival that starts as the text does is only another spelling, and so is any rival of a numeral.
        if not said.isalpha() or any(one.abbreviated or one.key[0] == said[0] for one in following):
            continue
        if is_mark and is_sure[item, place + 1] and _opening(vocabulary, tokens[item, place + 1]) == said:
            continue  # it opens the next sentence
        found.append((item, word))
    return found


def _opening(vocabulary: Vocabulary, token: float) -> str:
    """The letters of a token that starts a word."""
    text = vocabulary.pieces([int(token)])[0].decode(errors="ignore")
    return anyascii(text[1:]).lower() if text.startswith(" ") else ""
