"""The alphabets that phones are written in, and each symbol's IPA."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

Alphabet = Literal["IPA", "ARPAbet", "X-SAMPA"]
SPOKEN_NOISE = "spn"  # the one phone of a word with no pronunciation, as in Kaldi and the Montreal Forced Aligner


def _table(text: str) -> dict[str, str]:
    cells = text.split()
    return dict(zip(cells[::2], cells[1::2], strict=True))


CMU_PHONES = _table(
    """AA ɑ  AE æ  AH ʌ  AO ɔ  AW aʊ  AY aɪ  EH ɛ  ER ɝ  EY eɪ  IH ɪ  IY i  OW oʊ  OY ɔɪ  UH ʊ  UW u  B b  CH tʃ  D d
    DH ð  F f  G ɡ  HH h  JH dʒ  K k  L l  M m  N n  NG ŋ  P p  R ɹ  S s  SH ʃ  T t  TH θ  V v  W w  Y j  Z z  ZH ʒ"""
)
_ARPABET = CMU_PHONES | _table(
    "AH0 ə  AX ə  AXR ɚ  ER0 ɚ  IX ɨ  UX ʉ  DX ɾ  EL l̩  EM m̩  EN n̩  ENG ŋ̍  HV ɦ  NX ɾ  Q ʔ  WH ʍ"
)
_X_SAMPA = (
    {letter: letter for letter in "abcdefhijklmnopqrstuvwxyz."}
    | dict(zip("gABCDEFGHIJKLMNOPQRSTUVWXYZ", "ɡɑβçðɛɱɣɥɪɲɬʎɯŋɔʋɒʁʃθʊʌʍχʏʒ", strict=True))
    | dict(zip("@{}123456789&?\"%':`~=$", "əæʉɨøɜɾɫɐɤɵœɶʔˈˌʲː˞\u0303\u0329.", strict=True))
    | _table(
        r"""d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  r\` ɻ  @` ɚ  3` ɝ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ
        z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ  I\ ᵻ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  U\ ᵿ  X\ ħ  @\ ɘ  3\ ɞ  ?\ ʕ  <\ ʢ
        >\ ʡ  !\ ǃ  |\ ǀ  |\|\ ǁ  =\ ǂ  :\ ˑ  b_< ɓ  d_< ɗ  g_< ɠ  J\_< ʄ  G\_< ʛ  _h ʰ  _j ʲ  _w ʷ  _G ˠ  _?\ ˤ  _> ʼ
        _n ⁿ  _l ˡ  _T ˥  _H ˦  _M ˧  _L ˨  _B ˩  _R ˩˥  _F ˥˩  _1 ¹  _2 ²  _3 ³  _4 ⁴  _5 ⁵  _6 ⁶"""
    )
    | {"_=": "\u0329", "_~": "\u0303", "_^": "\u032f", "_0": "\u0325", "_v": "\u032c", "_d": "\u032a"}
    | {"_t": "\u0324", "_k": "\u0330", "_}": "\u031a", "_": "\u0361"}
    | dict.fromkeys(("_a", "_m", "_o", "_r", "_q", "_A", "_O", "_c", "_e", "_x", "_X", "_N", "_+", "_-", '_"', "-"), "")
)
_X_SAMPA_PART = re.compile("|".join(map(re.escape, sorted(_X_SAMPA, key=len, reverse=True))))
_ONLY_X_SAMPA = re.compile(r"[A-Z@{}\\?&`:~]")


def as_ipa(phone: str) -> str:
    """Upper-case ARPAbet is translated, and anything else stays."""
    return _ARPABET.get(phone) or _ARPABET.get(phone.rstrip("012"), phone)


def in_arpabet(symbols: Collection[str]) -> bool:
    """Whether a set of symbols is ARPAbet, in either case. One ASCII letter alone could as well be IPA."""
    telling = [one for one in symbols if (len(one) > 1 or not one.isascii()) and one != SPOKEN_NOISE]
    return 2 * sum(symbol.upper().rstrip("012") in _ARPABET for symbol in telling) > len(telling)


def alphabet_of(symbols: Collection[str]) -> Alphabet:
    """Tell the alphabet from a set of symbols. One in ten may be a slip."""
    if in_arpabet(symbols):
        return "ARPAbet"
    n_ipa = sum(not symbol.isascii() for symbol in symbols)
    n_own = sum(len(symbol) < 7 and bool(_ONLY_X_SAMPA.search(symbol)) for symbol in symbols)
    return "X-SAMPA" if 10 * n_ipa <= len(symbols) < 10 * n_own and n_own > n_ipa else "IPA"


@lru_cache(maxsize=4096)
def to_ipa(symbol: str, alphabet: Alphabet) -> str:
    """Translate a symbol. One that the alphabet lacks stays as it is."""
    if alphabet == "X-SAMPA":
        text = re.sub("^'", '"', symbol)  # SAMPA's stress, where it cannot be X-SAMPA's palatalisation
        parts = _X_SAMPA_PART.findall(text)
        return "".join(map(_X_SAMPA.__getitem__, parts)) if "".join(parts) == text else symbol
    known = symbol.upper() if alphabet == "ARPAbet" else symbol
    return as_ipa(known) if known.rstrip("012") in _ARPABET else symbol


def letters_of(sound: str) -> str:
    """The letters of a sound in IPA, without any marks."""
    return "".join(x for x in unicodedata.normalize("NFD", sound) if unicodedata.category(x) in ("Ll", "Lo"))
