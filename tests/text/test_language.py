import numpy as np
import pytest

from aligner.text.language import choose_languages


@pytest.mark.parametrize(
    ("sound", "text", "language"),
    [
        ([-9, -2.0, -0.2], "आज मौसम बहुत अच्छा है और हम बाहर जा रहे हैं", "hi"),
        ([-9, -2.0, -0.2], None, "ur"),
        ([0, -15, -15], "आज मौसम बहुत अच्छा है और हम बाहर जा रहे हैं", "en"),
    ],
)
def test_text_settles_the_language_unless_the_sound_is_sure(sound, text, language):
    assert choose_languages(["en", "hi", "ur"], np.array([sound]), np.ones(1), [1], [text]) == [language]


def test_a_window_of_music_has_no_vote():
    sounds, weights = np.array([[0, -9.0], [0, -9.0], [-3.0, 0]]), np.array([1, 0.02, 1])
    assert choose_languages(["en", "hi"], sounds, weights, [1, 2], [None, None]) == ["en", "hi"]
