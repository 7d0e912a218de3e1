"""Words that have no pronunciation, and the note that lists them."""

from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from aligner.errors import option
from aligner.result import Alignment

_PUNCTUATION = regex.compile(r"^[\p{P}\p{C}]+|[\p{P}\p{C}]+$")


def missing_words(result: Alignment) -> tuple[str, ...]:
    """List the spoken words that have no pronunciation, in lower case. Empty unless phones were asked for."""
    words = result.words if "pronunciations" in result.made_with else ()
    typed = (word.text for word in words if word.start is not None and not word.phones)
    return tuple(_PUNCTUATION.sub("", text).lower() or text for text in typed)


def missing_note(words: Iterable[str]) -> Iterator[str]:
    """Yield a line that names the missing words, the most frequent first, if there are any."""
    if ranked := ["".join(filter(str.isprintable, word))[:100] for word, _ in Counter(words).most_common()]:
        some = "1 word, which has" if len(ranked) == 1 else f"{len(ranked):,} words, which have"
        yield f"no pronunciation for {some} no phones (add them to a {option('dictionary')}): {' '.join(ranked)}"
