"""Real recordings in other languages. They are not ours to ship, so these skip without them."""

from pathlib import Path

import pytest

REAL = Path(__file__).parents[3] / "shared" / "data" / "real"


@pytest.mark.skipif(not REAL.is_dir(), reason="the recordings are not here")
@pytest.mark.parametrize(
    ("name", "language", "word"),
    [("chinese.opus", "zh", "北京"), ("japanese.mp3", "ja", "キャンプ"), ("spanish.mp3", "es", "Señor")],
)
def test_the_language_is_found_and_its_words_are_timed(tiny, name, language, word):
    result = tiny.align(REAL / name, (REAL / name).with_suffix(".txt"))
    timed = [one.text for one in result.words if one.start is not None]
    assert result.language == language
    assert word in timed
    assert len(timed) >= 0.95 * len(result.words)
