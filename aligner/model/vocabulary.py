"""Whisper's tokens: prompts, languages, and the spelling of words."""

import threading
from dataclasses import dataclass
from functools import cache

import torch
from whisper.tokenizer import LANGUAGES, TO_LANGUAGE_CODE, Tokenizer, get_tokenizer

from aligner.errors import ModelError

N_TOKENS = 50_368  # text and special tokens, rounded up to a size that tensor cores take
_SYNONYMS = {"jv": "jw", "iw": "he", "nb": "no", "fil": "tl", "cmn": "zh"}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`languages` maps codes to tokens, in the order of the tokens.

    `never_heard` and `never_spelling` list tokens: those that the first pass may not choose, and those that are
    punctuation or special, the end token apart.
    """

    tokenizer: Tokenizer
    languages: dict[str, int]
    multilingual: bool
    never_heard: torch.Tensor
    never_spelling: torch.Tensor

    @property
    def end(self) -> int:
        return self.tokenizer.eot

    def prompt(self, language: str) -> list[int]:
        t = self.tokenizer
        task = [self.languages[language], t.transcribe] if self.multilingual else []
        return [t.sot, *task, t.no_timestamps]

    def encode(self, text: str) -> list[int]:
        """Text that looks like a special token is only text."""
        return self.tokenizer.encoding.encode_ordinary(text)

    def pieces(self, tokens: list[int]) -> list[bytes]:
        return self.tokenizer.encoding.decode_tokens_bytes(tokens)

    def own_code(self, code: str, model: str) -> str:
        """The code under which this model knows a language."""
        if code == "yue" and self.multilingual and code not in self.languages:
            return "zh"  # older models were taught Cantonese under this code
        if code not in self.languages:
            raise ModelError(f"{model} knows only English, not {LANGUAGES[code].title()}: use a multilingual model")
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
        raise ModelError(f"unknown language {language!r}: give a code such as en, de or zh, or leave it out")
    return code


_lock = threading.Lock()


def vocabulary_of(n_vocab: int) -> Vocabulary:
    with _lock:
        return _vocabulary_of(n_vocab)


@cache
def _vocabulary_of(n_vocab: int) -> Vocabulary:
    multilingual = n_vocab >= 51_865
    n_languages = min(len(LANGUAGES), n_vocab - 51_765 - multilingual)
    tokenizer = get_tokenizer(multilingual, num_languages=n_languages)
    codes = list(LANGUAGES)[:n_languages] if multilingual else ["en"]
    signs = (*".,?!;:-\"'—…。，、？！", "...", "--", '."', ',"', '?"', '!"')
    spelt = [tokenizer.encoding.encode_ordinary(space + sign) for sign in signs for space in ("", " ")]
    special = range(tokenizer.eot + 1, N_TOKENS)
    never_heard = torch.tensor([*tokenizer.non_speech_tokens, *special])
    never_spelling = torch.tensor([*(tokens[0] for tokens in spelt if len(tokens) == 1), *special])
    languages = {code: tokenizer.to_language_token(code) for code in codes}
    return Vocabulary(tokenizer, languages, multilingual, never_heard, never_spelling)
