from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from aligner.engine.timing.bands import LETTERS, _spelt_ends


@given(st.lists(st.lists(st.text("abz7é", min_size=1, max_size=5), min_size=1, max_size=4), min_size=1, max_size=3))
def test_each_word_gives_its_own_first_and_last_letters(batch):
    scripts = [SimpleNamespace(n_words=len(keys), words=[SimpleNamespace(key=key) for key in keys]) for keys in batch]
    for keys, spelt in zip(batch, _spelt_ends(scripts), strict=True):
        found = [["".join(LETTERS[code] for code in end) for end in word] for word in spelt]
        plain = ["", *(key.replace("7", "?").replace("é", "?") for key in keys), *[""] * (len(spelt) - len(keys) - 1)]
        assert found == [[key[:3].ljust(3), key[-3:].rjust(3)] for key in plain]
