"""Words whose pronunciation is not known, and the note that lists them."""

from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from aligner.errors import option
from aligner.result import Alignment, Word
from aligner.text.alphabets import SPOKEN_NOISE

_PUNCTUATION = regex.compile(r"^[\p{P}\p{C}]+|[\p{P}\p{C}]+$")


def missing_words(result: Alignment) -> tuple[str, ...]:
    """List the spoken words that were guessed or have no pronunciation, in lower case, if phones were asked for."""
    words = result.words if "pronunciations" in result.made_with else ()
    typed = (word.text for word in words if word.start is not None and _is_missing(word))
    return tuple(_PUNCTUATION.sub("", text).lower() or text for text in typed)


def _is_missing(word: Word) -> bool:
    return word.guessed or not word.phones or word.phones[0].text == SPOKEN_NOISE


def missing_note(words: Iterable[str]) -> Iterator[str]:
    """Yield a line that names the missing words, the most frequent first, if there are any."""
    if ranked := ["".join(filter(str.isprintable, word))[:100] for word, _ in Counter(words).most_common()]:
        some = "1 word, which is" if len(ranked) == 1 else f"{len(ranked):,} words, which are"
        instead = f"guessed from spelling or else {SPOKEN_NOISE} (add them to a {option('dictionary')})"
        yield f"no pronunciation for {some} {instead}: {' '.join(ranked)}"
