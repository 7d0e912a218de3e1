from types import SimpleNamespace

import numpy as np
import pytest

from aligner.engine.transcription import respell
from aligner.engine.transcription.decoded import Decoded
from aligner.engine.transcription.respell import with_terms
from aligner.engine.transcription.terms import index_terms, propose


@pytest.mark.parametrize(
    ("term", "text", "mended"),
    [
        ("Kowloon", ' To "Kaulun," then.', ' To "Kowloon," then.'),
        ("Kowloon", " In Kaulun's port.", " In Kowloon's port."),
        ("Kubernetes", " Run cuber netties now.", " Run Kubernetes now."),
        ("Ada Lovelace", " By Aida Loveless.", " By Ada Lovelace."),
        ("kubectl", " Fine. Cubectl works.", " Fine. Kubectl works."),
        ("Acme Inc.", " At Akme Ink.", " At Acme Inc."),
        ("Пушкин", " Это Пужкин.", " Это Пушкин."),
    ],
)
def test_the_nearest_proposal_keeps_what_is_around_it(term, text, mended):
    proposals = list(propose(index_terms((term,)), text, None))
    nearest = min(proposals, key=lambda one: (one.distance, -len(one.written)))
    decoded = with_terms(Decoded(text, np.zeros(len(text)), 0), [nearest])
    assert (decoded.text, len(decoded.log_probs)) == (mended, len(mended))


def test_a_term_swallows_no_neighbour_and_replaces_nothing_unlike_it():
    text = " He is the optimist I am."
    proposals = propose(index_terms(("optimist", "Kowloon", "Al")), text, None)
    assert [text[one.start : one.end] for one in proposals] == ["optimist"]
    assert not list(propose(index_terms(("Kowloon",)), "", np.zeros((9, 28), np.float32)))


def test_every_mention_is_mended_though_the_decoder_copies_its_own_spelling(monkeypatch):
    def leads(model, memory, prompt, text, proposals):
        return [
            -20.0 if "Lind" in text[: one.start] or text[one.start : one.end] != "Lind" else 5.0 for one in proposals
        ]

    monkeypatch.setattr(respell, "_leads", leads)
    model = SimpleNamespace(vocabulary=SimpleNamespace(encode=list, prompt=lambda *_: []))
    text = " Mrs. Lind is in. Mrs. Lind lived on land, said Lind."
    decoded = respell.respell(model, None, "en", Decoded(text, np.zeros(len(text)), 0), index_terms(("Lynde",)), None)
    assert decoded.text == text.replace("Lind", "Lynde")
