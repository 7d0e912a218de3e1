"""The hesitations that a transcript spells out. One language's is another's word: "um" in German and Portuguese."""

import regex

from aligner.jobs.cut.tokens import ends_sentence, key_of
from aligner.result import Alignment, words_by_line

_EVERYWHERE = "uh+m*|umm+"
_BY_LANGUAGE = {
    "en": "um|er|erm+|ehm+",
    "de": "ä+h+m*|ö+h+m*|ehm+",
    "fr": "h?e+u+h+m*|heu+|hum+",
    "es": "e+h+m*|e+m+|ee+",
    "pt": "ã+h*|ahn+|hã+|hum+|éé+h*|éh+",
    "it": "ehm+|ee+h*",
    "nl": "eu?h+m*",
    **dict.fromkeys(("sv", "da", "no", "nn"), "[eöø]h+m*|æh+m*"),
    "fi": "öö+h*|ää+h*",
    "pl": "yy+|ee+|y+m+",
    "cs": "ehm+|ee+|éé+",
    "tr": "ıı+|eee+",
    "ru": "э+м*",
    "uk": "е+м*",
    "ja": "え[ーえぇ]*っ?と[ーぉ]*|え[ーぇ]+|あの[ーぉ]+|その[ーぉ]+|あー+",
    "zh": "呃+",
    "ko": "어어+|으+음",
}
_HUM = regex.compile("h+m+|mmm+|嗯+")  # on its own, it is an answer
_AFTER_UH = ("huh", "oh", "hum")
_MOST_PARTS = 3  # into which a script with no spaces may have divided one


def typed_hesitations(result: Alignment) -> set[int]:
    """Find the words that are hesitations in the language of their line."""
    found: set[int] = set()
    for line, indices in zip(result.lines, words_by_line(result), strict=True):
        own = _BY_LANGUAGE.get((line.language or result.language).lower().partition("-")[0], _EVERYWHERE)
        pattern = regex.compile(f"{_EVERYWHERE}|{own}")
        timed = [index for index in indices if result.words[index].start is not None]
        words = [result.words[index] for index in timed]
        keys = [key_of(word.text) for word in words]
        for k, word in enumerate(words):
            if word.text.isupper() and len(keys[k]) > 1 and not line.text.isupper():  # "the ER"
                continue
            if keys[k] == "uh" and "".join(keys[k + 1 : k + 2]) in _AFTER_UH:
                continue
            is_alone = (not k or ends_sentence(words[k - 1].text)) and (k + 1 == len(words) or ends_sentence(word.text))
            if _HUM.fullmatch(keys[k]) and not is_alone:
                found.add(timed[k])
            for stop in range(k + 1, min(k + _MOST_PARTS, len(words)) + 1):
                if pattern.fullmatch("".join(keys[k:stop])):
                    found.update(timed[k:stop])
                if stop < len(words) and words[stop].char_start > words[stop - 1].char_end:
                    break
    return found
