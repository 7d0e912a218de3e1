"""Texts to split into words, and how Python does it."""

from aligner.text.words import split_words

TEXTS = [
    "wait—what, well--then… so...“yes” it's well-known",
    "est-ce vrai ? « oui » ! ¿dónde? - no",
    "R&D & co && 5 % ‰ $13.60 € = ≠ ℹ 😀 𝒷old 1️⃣",
    "so [door slams], (laughs) word(s) *sighs* <noise> {x} ♪♪ la [00:01:02] #0:01:02-3#",
    "שָׁלוֹם עולם، \u200fمرحبا إلى أين؟",
    "古老的灯塔在港口的尽头，「你好」他说：iPhone 15要¥100。",
    "古い灯台は港の端に立っています。コーヒーを飲む",
    "その漢字(かんじ)を読(よ)みます｜東京《とうきょう》へ",
    "ประภาคารเก่าตั้งอยู่ที่ปลายท่าเรือ",
    "오래된 등대는 서 있다.",
    " ",
]


def words_of(text):
    """Each word and note, where no note is read aloud."""
    words, notes, signs = split_words(text)
    found = [(start, end, False) for k, (start, end, _) in enumerate(words) if k not in notes]
    found += [(*span, True) for span in {*notes.values(), *signs}]
    return [{"start": start, "end": end, "isNote": is_note} for start, end, is_note in sorted(found)]
