"""Write a vocabulary's terms into a window's text, where the decoder and the letter head together prefer them."""

from collections.abc import Sequence

import numpy as np
import regex
import torch

from aligner.engine.model.forward import Memory, decode, logits_of
from aligner.engine.model.load import Model
from aligner.engine.model.vocabulary import Vocabulary
from aligner.engine.ragged import padded, to_device
from aligner.engine.transcription.decoded import Decoded
from aligner.engine.transcription.terms import Proposal, Terms, propose
from aligner.text.scripts import is_unspaced

_MOST_PROPOSALS = 16  # in a window, for the decoder to judge
_FOLLOWING = 2  # tokens after a term that are judged with it
# In nats. All from the rare words of held-out training speakers and of four more languages, against unsaid terms.
_BONUS = 6.0  # for a term, since the caller expects it
_LOOKALIKE_BONUS = 2.0  # for one that sounds like the common word that was heard
_ALIKE = 0.15  # edits for each letter
_SHORT = 4  # letters
_LETTER_WEIGHT = 0.5
_EDIT_COST = 10.0  # of changing every letter
_LEAST_PROMISE = -3.0  # with which a proposal goes to the decoder


def respell(
    model: Model, memory: Memory, language: str, decoded: Decoded, terms: Terms, costs: np.ndarray | None
) -> Decoded:
    """`memory` is of the one window, and `costs` are the letter head's for it, if there is one."""
    found = list(propose(terms, decoded.text, costs))
    while found:
        accepted = _accepted(model, memory, language, decoded.text, found)
        found = _to_judge_again(model.vocabulary, decoded.text, found, accepted)
        decoded = with_terms(decoded, accepted)
    return decoded


def _accepted(model: Model, memory: Memory, language: str, text: str, found: list[Proposal]) -> list[Proposal]:
    """Choose the proposals to carry out, of which none overlaps another."""
    vocabulary = model.vocabulary
    settled = [one for one in found if _changed(text, one) == text or _differs_in_form(vocabulary, text, one)]
    promises = {one: _promise(vocabulary, text, one) for one in found if not _is_inside(one, settled)}
    hopeful = [one for one in promises if promises[one] > _LEAST_PROMISE]
    wanted = sorted(settled, key=lambda one: (one.start - one.end, _changed(text, one) != text))  # the longest first
    if hopeful := sorted(hopeful, key=promises.__getitem__, reverse=True)[:_MOST_PROPOSALS]:
        judged: dict[Proposal, float] = {}
        for is_told in (True, False):
            if some := [one for one in hopeful if _is_lookalike(vocabulary, text, one) != is_told]:
                context = ", ".join(dict.fromkeys(one.term for one in some)) + "." if is_told else ""
                leads = _leads(model, memory, vocabulary.prompt(language, context), text, some)
                judged |= {one: promises[one] + lead for one, lead in zip(some, leads, strict=True)}
        wanted = sorted((one for one in judged if judged[one] > 0), key=judged.__getitem__, reverse=True) + wanted
    accepted: list[Proposal] = []
    for one in wanted:
        if not _overlaps(one, accepted):
            accepted.append(one)
    return accepted


def _to_judge_again(
    vocabulary: Vocabulary, text: str, found: list[Proposal], accepted: list[Proposal]
) -> list[Proposal]:
    """Give the refused proposals that make the same change as an accepted one, with their places in the new text.

    The decoder copies its own earlier spelling, so it refuses a term's later mentions until the first is mended.
    """
    changes = {(text[one.start : one.end], one.term) for one in accepted}
    again = []
    for one in found:
        is_same = (text[one.start : one.end], one.term) in changes
        if is_same and not _overlaps(one, accepted) and not _is_lookalike(vocabulary, text, one):
            shift = sum(len(_changed(text, other)) - len(text) for other in accepted if other.end <= one.start)
            again.append(one._replace(start=one.start + shift, end=one.end + shift))
    return again


def _overlaps(proposal: Proposal, others: Sequence[Proposal]) -> bool:
    return any(other.start < proposal.end and proposal.start < other.end for other in others)


def _promise(vocabulary: Vocabulary, text: str, proposal: Proposal) -> float:
    """Weigh all that speaks for a proposal but the decoder."""
    bonus = _LOOKALIKE_BONUS if _is_lookalike(vocabulary, text, proposal) else _BONUS
    return bonus + _LETTER_WEIGHT * proposal.gain - _EDIT_COST * proposal.distance


def _is_lookalike(vocabulary: Vocabulary, text: str, proposal: Proposal) -> bool:
    """Tell whether only the sense can decide between a term and a common word, as between "Moore" and "more".

    The decoder is not told of such a term, since it would then write it wherever the common word is said.
    """
    heard = text[proposal.start : proposal.end]
    is_short = len(proposal.term) <= _SHORT and not is_unspaced(proposal.term)
    is_name_alike = proposal.distance <= _ALIKE and not proposal.term.islower()
    return heard.isalpha() and _is_common(vocabulary, heard) and (is_short or is_name_alike)


def _is_common(vocabulary: Vocabulary, heard: str) -> bool:
    """Tell whether Whisper has a token for each of the words."""
    return all(len(vocabulary.encode(" " + word)) == 1 for word in regex.findall(r"\w+", heard.lower()))


def _differs_in_form(vocabulary: Vocabulary, text: str, proposal: Proposal) -> bool:
    """Tell whether a rare term was heard, and only its spaces, hyphens or inner capitals are not as typed."""
    heard, written = text[proposal.start : proposal.end], proposal.written
    is_same = regex.sub(r"[\s-]", "", heard.lower()) == regex.sub(r"[\s-]", "", written.lower())
    is_coined = heard.isalpha() and bool(regex.search(r"\p{Ll}\p{Lu}", written))  # as "GitHub" is
    return is_same and (is_coined or (heard[1:] != written[1:] and not _is_common(vocabulary, heard)))


def _is_inside(proposal: Proposal, others: Sequence[Proposal]) -> bool:
    return any(other.start <= proposal.start and proposal.end <= other.end for other in others)


def with_terms(decoded: Decoded, proposals: Sequence[Proposal]) -> Decoded:
    """Carry out proposals that do not overlap. A term is as likely as the text that it replaces was on average."""
    text, log_probs = decoded.text, decoded.log_probs
    for one in sorted(proposals, reverse=True):
        changed = _changed(text, one)
        own = np.full(one.end - one.start + len(changed) - len(text), log_probs[one.start : one.end].mean())
        text, log_probs = changed, np.concatenate([log_probs[: one.start], own, log_probs[one.end :]])
    return decoded._replace(text=text, log_probs=log_probs)


def _changed(text: str, proposal: Proposal) -> str:
    """A term in lower case keeps the capital that opens a sentence, and one that ends in a stop gets no second."""
    before, written, after = text[: proposal.start], proposal.written, text[proposal.end :]
    opens = before.rstrip(" \"'“‘¿¡")[-1:] in ".?!"
    if opens and written.islower() and text[proposal.start].isupper():
        written = written[0].upper() + written[1:]
    return before + written + (after[1:] if written[-1] == after[:1] and not written[-1].isalnum() else after)


def _leads(model: Model, memory: Memory, prompt: list[int], text: str, proposals: list[Proposal]) -> np.ndarray:
    """Compute by how many nats the decoder prefers each changed text to the one that it wrote.

    The text is read once. Each proposal then has two short rows, from where it parts from the text: old and new.
    """
    vocabulary, device, room = model.vocabulary, model.device, model.dims.n_text_ctx
    old = [*prompt, *vocabulary.encode(text), vocabulary.end]
    rows, firsts = [], []
    for proposal in proposals:
        new = [*prompt, *vocabulary.encode(_changed(text, proposal)), vocabulary.end]
        first = min(_n_shared(old, new), len(old) - 1)
        n_left_out = max(0, _n_shared(old[first:][::-1], new[first:][::-1]) - _FOLLOWING)
        rows += [tokens[first - 1 : len(tokens) - n_left_out] for tokens in (old, new)]
        firsts += [first - 1] * 2
    tokens = padded(rows, vocabulary.end, device)
    places = np.array(firsts)[:, None] + np.arange(tokens.shape[1] - 1)
    is_real = places < (np.array(firsts) + [len(row) - 1 for row in rows])[:, None]
    has_room = ~(is_real & (places >= room - 1)).reshape(len(proposals), -1).any(1)

    kept: list[tuple[torch.Tensor, torch.Tensor]] = []
    length = min(int(places.max()) + 1, room)
    decode(model, memory, padded([(old + [vocabulary.end] * length)[:length]], 0, device), kept=kept)
    cache = torch.stack([torch.stack(pair) for pair in kept]).repeat(1, 1, len(rows), 1, 1, 1)
    states, _ = decode(model, memory, tokens[:, :-1], cache, to_device(places.clip(max=room - 1), device))
    row, place = to_device(np.stack(is_real.nonzero()), device)
    log_probs = logits_of(model, states[row, place]).log_softmax(1, dtype=torch.float32)
    own = log_probs.gather(1, tokens[row, place + 1, None])[:, 0].cpu().numpy()
    by_old, by_new = np.bincount(is_real.nonzero()[0], own).reshape(-1, 2).T
    return np.where(has_room, by_new - by_old, -np.inf)


def _n_shared(one: list[int], other: list[int]) -> int:
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
