import numpy as np
import pytest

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
