"""Find what is said in place of a word: where the decoder would not have written it, let it write its own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import regex
import torch
import torch.nn.functional as F
from torch import Tensor

from aligner.engine.cuda_graph import replayable
from aligner.engine.model.force import ForcedPass
from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.script import FIRST, LATER
from aligner.engine.model.vocabulary import Vocabulary, on_device
from aligner.engine.policy import Policy
from aligner.engine.ragged import to_device
from aligner.text.scripts import is_unspaced, joined
from aligner.text.words import Spelling, plain_words

_MOST_PER_WINDOW = 16
_MOST_ROWS = 256  # decoded at once
_MOST_STEPS = 6  # tokens after the first that differs
_ROWS_FOR_A_GRAPH = 32  # of fewer, the longest seldom takes enough steps to pay for recording one
_ENDS_A_WORD = regex.compile(rb"[\s.,;:!?\"]")


class Rival(NamedTuple):
    """What Whisper would write in place of a word of the forced pass."""

    item: int
    word: int
    heard: str
    excess: float  # nats by which it leads the text's word beyond what a right word may be led by


class _Fork(NamedTuple):
    """The first token of a word at which the decoder would go another way."""

    item: int
    word: int
    place: int  # among the item's tokens
    token: int  # the decoder's own
    lead: float  # its log probability, less that of the text's token


def find_rivals(
    model: Model, memory: Memory, forced: ForcedPass, choices: np.ndarray, is_doubted: np.ndarray, policy: Policy
) -> Iterator[Rival]:
    """Decode a rival for each word that is doubted already, or that the decoder plainly prefers another to.

    `choices` are the `Likelihood`'s rivals, and `is_doubted` is [batch, words].
    """
    waiting = sorted(_forks(forced, choices, is_doubted, policy), key=len, reverse=True)
    while waiting:
        size = _MOST_ROWS // len(waiting[0])
        for fork, text, following in _continue(model, memory, forced, waiting[:size]):
            if (words := plain_words(text)) and (rival := _judge(forced, fork, words[0][2], following, policy)):
                yield rival
        del waiting[:size]


def _forks(forced: ForcedPass, choices: np.ndarray, is_doubted: np.ndarray, policy: Policy) -> list[list[_Fork]]:
    """List the forks of each item that has any: those with the greatest lead, if it has too many."""
    tokens, own, rival = choices.transpose(2, 0, 1)
    leads = np.where(np.isin(forced.table[2], (FIRST, LATER)) & (rival > policy.faintest_rival), rival - own, 0)
    owners, is_misread = forced.table[3], np.zeros_like(is_doubted)
    items, places = np.nonzero(leads > policy.misread_lead)
    is_misread[items, owners[items, places]] = True
    # The decoder is no judge of a text that it mostly cannot read, such as IPA, nor of a word on its own.
    is_judged = 2 * is_misread.sum(1) < [script.n_words for script in forced.scripts]
    forks: dict[int, dict[int, _Fork]] = {}
    for item, place in np.argwhere(leads > 0).tolist():
        word, lead = int(owners[item, place]), float(leads[item, place])
        # After a wrong word the decoder expects what would follow that, so its lead there says little.
        is_misled = word > 0 and is_misread[item, word - 1] and lead < 2 * policy.misread_lead
        if is_doubted[item, word] or (lead > policy.misread_lead and is_judged[item] and not is_misled):
            forks.setdefault(item, {}).setdefault(word, _Fork(item, word, place, int(tokens[item, place]), lead))
    return [sorted(own.values(), key=lambda fork: -fork.lead)[:_MOST_PER_WINDOW] for own in forks.values()]


def _judge(forced: ForcedPass, fork: _Fork, heard: Spelling, following: int, policy: Policy) -> Rival | None:
    """Make a rival of the word that was heard, unless it may be the text's own in another form, or the next one."""
    typed, *after = forced.scripts[fork.item].words[fork.word : fork.word + 2]
    if heard.key in (word.key for word in (typed, *after)):
        return None
    has_digits = [any(map(str.isdigit, word.body)) for word in (typed, heard)]
    if has_digits == [True, False]:  # such as "twenty" for 24, which Whisper may merely prefer
        excess = fork.lead - policy.spelt_number_lead
        return Rival(fork.item, fork.word, heard.body, excess) if excess > 0 else None
    if not all(has_digits) and (typed.abbreviated or heard.abbreviated):
        return None
    tokens, _, _, owners = forced.table[:, fork.item]
    is_before = following == tokens[np.argmax(owners == fork.word)]  # the text's word comes next, and so is said too
    text = joined([heard.body, typed.body]) if is_before else heard.body
    return Rival(fork.item, fork.word, text, fork.lead - policy.misread_lead)


def _continue(
    model: Model, memory: Memory, forced: ForcedPass, by_item: list[list[_Fork]]
) -> list[tuple[_Fork, str, int]]:
    """Decode greedily from each fork, on the forced pass's own keys and values. Give its word, and the token after."""
    device, vocabulary, width = model.device, model.vocabulary, max(map(len, by_item))
    forks = [own[i % len(own)] for own in by_item for i in range(width)]  # each window serves as many rows
    items = to_device(np.array([fork.item for fork in forks]), device)
    if memory.n_windows > 1:
        memory = memory.select(items[::width])
    places = np.array([len(forced.scripts[fork.item].prompt) + fork.place for fork in forks])
    length = min(int(places.max()) + _MOST_STEPS, model.dims.n_text_ctx)
    cache = torch.stack([x[items, :, :length] for pair in forced.own_memory for x in pair]).unflatten(0, (-1, 2))
    cache = F.pad(cache, (0, 0, 0, length - cache.shape[4]))

    written = [_opening_of(forced, fork) for fork in forks]
    typed = [forced.scripts[fork.item].words[fork.word] for fork in forks]
    going = np.array([fork.token != vocabulary.end for fork in forks])
    tokens = np.array([fork.token for fork in forks])
    following = tokens.copy()
    asked = to_device(np.stack([tokens, np.minimum(places, length - 1)])[..., None], device)
    step: Callable[[], None] = partial(_step, model, memory, cache, asked)
    if len(forks) >= _ROWS_FOR_A_GRAPH:
        step = replayable(step, device)
    for _ in range(_MOST_STEPS):
        step()
        tokens = asked[0, :, 0].cpu().numpy()
        following[going] = tokens[going]
        for row in np.flatnonzero(going).tolist():
            going[row] = _goes_on(vocabulary, written[row], int(tokens[row]), typed[row])
            if going[row]:
                written[row].append(int(tokens[row]))
        if not going.any():
            break
    whole = {forks[row]: row for row in np.flatnonzero(~going).tolist()}
    return [(fork, _text_of(vocabulary, written[row]), int(following[row])) for fork, row in whole.items()]


def _step(model: Model, memory: Memory, cache: Tensor, asked: Tensor) -> None:
    """Read the tokens at their places, `asked` [2, rows, 1], and put the likeliest next ones and their places there."""
    tokens, places = asked
    logits = logits_of(model, decode(model, memory, tokens, cache, places)[0])
    tokens.copy_(logits.index_fill_(2, on_device(model.vocabulary.never_heard, model.device), -torch.inf).argmax(2))
    places.add_(1).clamp_(max=cache.shape[4] - 1)


def _opening_of(forced: ForcedPass, fork: _Fork) -> list[int]:
    """Give the tokens of the word up to the fork, and the rival's token there."""
    tokens, _, _, owners = forced.table[:, fork.item, : fork.place]
    return [*tokens[owners == fork.word].tolist(), fork.token]


def _goes_on(vocabulary: Vocabulary, tokens: list[int], following: int, typed: Spelling) -> bool:
    """Tell whether the following token is more of the same word. With no spaces, a word is as long as the text's."""
    if following == vocabulary.end:
        return False
    if is_unspaced(typed.body):
        return len(_text_of(vocabulary, tokens).strip()) < len(typed.body)
    piece = vocabulary.pieces([following])[0]
    is_inside_a_number = piece in (b".", b",", b":") and _text_of(vocabulary, tokens)[-1:].isdigit()
    return is_inside_a_number or not _ENDS_A_WORD.match(piece)


def _text_of(vocabulary: Vocabulary, tokens: list[int]) -> str:
    return b"".join(vocabulary.pieces([token for token in tokens if token != vocabulary.end])).decode(errors="ignore")
