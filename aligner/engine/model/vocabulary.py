"""Whisper's tokens: prompts, languages, and the spelling of words."""

import re
import threading
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from types import SimpleNamespace

import numpy as np
import torch
from whisper.tokenizer import LANGUAGES, TO_LANGUAGE_CODE, Tokenizer, get_tokenizer

from aligner.base.threads import map_together
from aligner.engine.model.encoding import OwnEncoding
from aligner.errors import ModelError

N_TOKENS = 50_368  # OpenAI's text and special tokens, rounded up to a size that tensor cores take
MOST_CONTEXT = 223  # tokens of earlier text, which leaves half of the decoder's positions as Whisper does
_ENGLISH_END = 50_256  # the end token of the English-only models, whose tokenizers list every language all the same
_PROBE = " The same tokens, joined by other merges, spell this in another way."
_TEXTS_AT_ONCE = 1024
_ONE_WORD = re.compile(r" ?\S+")
_SYNONYMS = {"jv": "jw", "iw": "he", "nb": "no", "fil": "tl", "cmn": "zh"}


class LanguageError(ModelError):
    """Whisper, or this model, does not know the language."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`languages` maps codes to tokens.

    `never_heard` and `never_spelling` list tokens: those that transcription may not choose, and those that are
    punctuation or special, the end token apart. `never_first` are the blank and the end, which may not open a text.
    Every token that is of use comes before `n_tokens`.
    `tuned_language` is the code to use, in place of detection, where the user names no language.
    """

    tokenizer: Tokenizer
    languages: dict[str, int]
    multilingual: bool
    never_heard: torch.Tensor
    never_spelling: torch.Tensor
    never_first: torch.Tensor
    n_tokens: int
    tuned_language: str | None = None

    @property
    def end(self) -> int:
        return self.tokenizer.eot

    @property
    def n_controls(self) -> int:
        """The length of a prompt with no context."""
        return 4 if self.multilingual else 2

    def prompt(self, language: str, context: str = "") -> list[int]:
        """Give the tokens that come before a text. `context` passes for what was said earlier; its end is kept."""
        t = self.tokenizer
        task = [self.languages[language], t.transcribe] if self.multilingual else []
        earlier = [t.sot_prev, *self.encode(" " + context)[-MOST_CONTEXT:]] if context else []
        return [*earlier, t.sot, *task, t.no_timestamps]

    def encode(self, text: str) -> list[int]:
        """Text that looks like a special token is only text."""
        return self.tokenizer.encoding.encode_ordinary(text)

    def encode_each(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Encode many words or marks. Give an array of tokens, and each text's span of that [texts, 2].

        OpenAI's tokenizers keep a line end apart from any word, so threads can take long runs of them at once.
        """
        is_published = not isinstance(self.tokenizer.encoding, OwnEncoding)
        if is_published and len(texts) > _TEXTS_AT_ONCE and all(map(_ONE_WORD.fullmatch, texts)):
            lines = ["\n".join(texts[at : at + _TEXTS_AT_ONCE]) + "\n" for at in range(0, len(texts), _TEXTS_AT_ONCE)]
            tokens = np.fromiter(chain.from_iterable(map_together(self.encode, lines)), np.int32)
            ends = np.flatnonzero(tokens == self.encode("\n")[0])
            return tokens, np.column_stack([np.append(0, ends[:-1] + 1), ends])
        encoded = list(map(self.tokenizer.encoding.encode_ordinary, texts))
        edges = np.cumsum([0, *map(len, encoded)])
        return np.fromiter(chain.from_iterable(encoded), np.int32), np.column_stack([edges[:-1], edges[1:]])

    def pieces(self, tokens: list[int]) -> list[bytes]:
        return self.tokenizer.encoding.decode_tokens_bytes(tokens)

    def own_code(self, code: str, model: str) -> str:
        """The code under which this model knows a language."""
        if code == "yue" and self.multilingual and code not in self.languages:
            return "zh"  # older models were taught Cantonese under this code
        if code not in self.languages:
            known = "does not know" if self.multilingual else "knows only English, not"
            raise LanguageError(f"{model} {known} {LANGUAGES[code].title()}: use a multilingual model that does")
        return code


@cache
def on_device(tokens: torch.Tensor, device: torch.device) -> torch.Tensor:
    """One of a vocabulary's lists of tokens."""
    return tokens.to(device)


def language_code(language: str) -> str:
    """Accepts codes, English names and tags such as pt-BR."""
    asked = language.strip().lower() if isinstance(language, str) else ""
    code = TO_LANGUAGE_CODE.get(asked) or asked.replace("_", "-").partition("-")[0]
    code = _SYNONYMS.get(code, code)
    if code not in LANGUAGES:
        raise LanguageError(f"unknown language {language!r}: give a code such as en, de or zh, or leave it out")
    return code


_lock = threading.Lock()


def vocabulary_of(n_vocab: int, own: OwnEncoding | None = None, tuned_language: str | None = None) -> Vocabulary:
    """OpenAI's vocabulary of that size, unless the model has its `own` that differs."""
    with _lock:
        published = _published(max(n_vocab, 51_864))
    vocabulary = _vocabulary_from(own, n_vocab) if own and not _agrees(own, published.tokenizer) else published
    return replace(vocabulary, tuned_language=tuned_language) if tuned_language else vocabulary


@cache
def _published(n_vocab: int) -> Vocabulary:
    multilingual = n_vocab >= 51_865
    n_languages = min(len(LANGUAGES), n_vocab - 51_765 - multilingual)
    tokenizer = get_tokenizer(multilingual, num_languages=n_languages)
    codes = list(LANGUAGES)[:n_languages] if multilingual else ["en"]
    return _vocabulary(tokenizer, codes, multilingual, range(tokenizer.eot + 1, N_TOKENS), N_TOKENS)


def _agrees(own: OwnEncoding, tokenizer: Tokenizer) -> bool:
    texts = dict(enumerate(tokenizer.encoding.decode_tokens_bytes(range(tokenizer.eot))))
    controls = {name: i for name, i in tokenizer.special_tokens.items() if i <= tokenizer.no_timestamps}
    spelt_alike = own.encode_ordinary(_PROBE) == tokenizer.encoding.encode_ordinary(_PROBE)
    return own.texts == texts and own.controls.items() >= controls.items() and spelt_alike


def _vocabulary_from(own: OwnEncoding, n_vocab: int) -> Vocabulary:
    codes = [code for code in LANGUAGES if f"<|{code}|>" in own.controls]
    multilingual = own.eot_token != _ENGLISH_END
    special = sorted(set(range(n_vocab)) - own.texts.keys() - {own.eot_token})
    return _vocabulary(Tokenizer(own, len(codes)), codes if multilingual else ["en"], multilingual, special, n_vocab)


def _vocabulary(
    tokenizer: Tokenizer, codes: list[str], multilingual: bool, special: Sequence[int], n_tokens: int
) -> Vocabulary:
    encoding, signs = tokenizer.encoding, (*".,?!;:-\"'—…。，、？！", "...", "--", '."', ',"', '?"', '!"')
    spelt = [encoding.encode_ordinary(space + sign) for sign in signs for space in ("", " ")]
    # Whisper's list takes the first token of " -" and of " ♪", which in some fine-tunes is the space of every word.
    non_speech = [token for token in _non_speech(tokenizer) if encoding.decode_tokens_bytes([token]) != [b" "]]
    never_heard = torch.tensor([*non_speech, *special])
    never_spelling = torch.tensor([*(tokens[0] for tokens in spelt if len(tokens) == 1), *special])
    # In some fine-tunes a lone space opens every word, so there it is no blank.
    blank = encoding.encode_ordinary(" ")
    opens_words = encoding.encode_ordinary(" the")[:1] == blank
    never_first = torch.tensor([tokenizer.eot] if opens_words else [tokenizer.eot, *blank])
    languages = {code: tokenizer.to_language_token(code) for code in codes}
    return Vocabulary(tokenizer, languages, multilingual, never_heard, never_spelling, never_first, n_tokens)


def _non_speech(tokenizer: Tokenizer) -> tuple[int, ...]:
    """Get Whisper's list of signs by plain encoding, for which tiktoken compiles no pattern of 1,600 special tokens."""
    plain = copy(tokenizer)
    plain.encoding = SimpleNamespace(encode=tokenizer.encoding.encode_ordinary)
    return plain.non_speech_tokens
