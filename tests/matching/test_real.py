"""Real recordings: other languages, and unplanned speech. They are not ours to ship, so these skip without them."""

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


@pytest.mark.skipif(not REAL.is_dir(), reason="the recordings are not here")
def test_a_hesitation_on_a_line_of_its_own_is_timed(tiny):
    result = tiny.align(REAL / "spontaneous.opus", REAL / "spontaneous.TextGrid")
    assert [word.start for word in result.words if word.text == "um"] == pytest.approx([8.02, 22.9], abs=0.2)
