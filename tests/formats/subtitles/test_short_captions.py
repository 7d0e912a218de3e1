"""Captions for short video, and the look of ASS. The judge of what is seen is libass."""

import re
from dataclasses import replace

import numpy as np
import pysubs2
import pytest

from aligner import AlignerError
from aligner.formats.read import read_transcript
from aligner.writers import Subtitles

TEXT = "Yesterday Dr. Miller walked 12 km along the river. WE MUST WALK MUCH MORE. Donaudampfschifffahrtskapitän"
HOUSE = """\
[Script Info]
PlayResX: 1920
PlayResY: 1080

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BorderStyle, Alignment, MarginV
Style: Sign,Serif,30,&H00FF0000,&H0000FF00,&H00000000,1,8,10
Style: Default,Impact,120,&H00EEEEEE,&H000000FF,&H00202020,3,5,90
"""


def style_of(text):
    return pysubs2.SSAFile.from_string(text).styles["Default"]


def shown(result, format="ass", **options):
    return [line.text for line in read_transcript(result.render(format, **options)).lines]


@pytest.fixture
def frames(ffmpeg, written):
    """What libass draws on black, every 0.3 s from 1.15 s: in the middle of each word that `make` times."""

    def draw(result, size, **options):
        path = written(result, "a.ass", video_size=size, **options)
        width, height = map(int, size.split("x"))
        source = f"color=s={size}:r=10/3:d={0.3 * len(result.words)}"
        filters = f"settb=1/1000,setpts=PTS+1.15/TB,format=rgb24,ass={path}"
        raw = ffmpeg("-f", "lavfi", "-i", source, "-vf", filters, "-vsync", 0, "-f", "rawvideo", "-")
        return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 3)

    return draw


@pytest.mark.parametrize("short_captions", [False, True])
@pytest.mark.parametrize("size", ["216x384", "384x216", "240x240"])
def test_no_cue_wraps_or_leaves_the_picture(make, frames, size, short_captions):
    result = make(TEXT)
    row = style_of(result.render("ass", video_size=size, short_captions=short_captions)).fontsize
    for frame in frames(result, size, short_captions=short_captions):
        rows, columns = (np.flatnonzero((frame > 100).any((axis, 2))) for axis in (1, 0))
        assert np.ptp(rows) < 2 * row
        assert 4 < columns[0] < columns[-1] < frame.shape[1] - 4


@pytest.mark.parametrize(("text", "step"), [("one two six", 1), ("אחת שתי שבע", -1)])
def test_only_the_spoken_word_is_lit(make, frames, text, step):
    lit = []
    for frame in frames(make(text), "432x768", short_captions=True, highlight="red"):
        columns = np.flatnonzero(((frame[..., 0] > 200) & (frame[..., 1] < 50)).any(0))
        lit.append((columns[0], columns[-1]))
    (_, first), (low, high), (last, _) = lit[::step]
    assert first < low < high < last


@pytest.mark.parametrize("format", ["ass", "srt", "vtt", "ttml"])
def test_a_caption_has_a_few_words_and_ends_with_its_sentence(make, format):
    for result in make(TEXT), make(read_transcript(make(TEXT).render("ass"))):
        cues = shown(result, format, short_captions=True)
        assert " ".join(cues).split() == TEXT.split()
        assert max(len(cue.split()) for cue in cues) <= 5
        assert not any(re.search(r"(river|MORE)\.\s|(Dr\.|12)$", cue) for cue in cues)


def test_short_captions_follow_wanted_breaks(make):
    result = make("one two three four five six")
    wishes = [None, "cue", "none", "none", "row", "cue"]
    words = tuple(replace(word, break_before=wish) for word, wish in zip(result.words, wishes, strict=True))
    assert shown(replace(result, words=words), short_captions=True) == ["one", "two three four\nfive", "six"]


def test_retimed_captions_keep_no_old_light(make):
    again = make(read_transcript(make("[bell] one two").render("ass", short_captions=True)))
    assert r"\t(" not in again.render("ass")


@pytest.mark.parametrize(
    ("making", "size"),
    [((), (320, 180)), (("-vf", "setsar=3/2"), (480, 180)), (("-vf", "transpose"), (180, 320))],
    ids=["wide", "anamorphic", "upright"],
)
def test_ass_is_for_the_shape_of_its_video(make, ffmpeg, tmp_path, making, size):
    ffmpeg("-f", "lavfi", "-i", "color=s=320x180:d=0.1", *making, tmp_path / "a.mp4")
    text = make("one", audio=str(tmp_path / "a.mp4")).render("ass")
    assert "PlayResX: {}\nPlayResY: {}\n".format(*size) in text


def test_a_phone_video_is_upright_though_stored_on_its_side(make, ffmpeg, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=320x180:d=0.1", tmp_path / "a.mp4")
    data = (tmp_path / "a.mp4").read_bytes()
    level, turned = (np.array([*m, 0, 0, 0, 1 << 14], ">i4") * 65536 for m in ([1, 0, 0, 0, 1], [0, 1, 0, -1, 0]))
    head, _, tail = data.rpartition(level.astype(">i4").tobytes())  # the track's display matrix
    (tmp_path / "a.mp4").write_bytes(head + turned.astype(">i4").tobytes() + tail)
    assert "PlayResX: 180\nPlayResY: 320\n" in make("one").render("ass", audio=tmp_path / "a.mp4")


def test_with_no_video_short_captions_are_upright_and_others_wide(sample):
    assert "PlayResX: 1080\n" in sample("orchard").render("ass", short_captions=True)
    assert "PlayResX: 1920\n" in sample("orchard").render("ass")


def test_font_size_colours_and_position_can_be_set(make):
    options = {"font": "Noto Serif", "font_size": 50, "colour": "#123", "highlight": "Lime", "position": "25%"}
    style = style_of(make("one").render("ass", **options))
    assert (style.fontname, style.fontsize, style.alignment, style.marginv) == ("Noto Serif", 50, 8, 245)
    colours = (style.secondarycolor, style.primarycolor, style.outlinecolor)
    assert [(c.r, c.g, c.b) for c in colours] == [(0x11, 0x22, 0x33), (0, 255, 0), (255, 255, 255)]


def test_a_style_is_scaled_to_the_video_and_options_outrank_it(make, tmp_path):
    (path := tmp_path / "house.ass").write_text(HOUSE, "utf-16")
    style = style_of(make("one").render("ass", style=path, video_size="540x960", position="bottom"))
    assert (style.fontname, style.fontsize, style.borderstyle, style.alignment) == ("Impact", 60, 3, 2)
    assert (style.secondarycolor.r, style.primarycolor.g) == (0xEE, 0xD5)
    sign = style_of(make("one").render("ass", style=f"{path}#sign"))
    assert (sign.fontname, sign.secondarycolor.b, sign.primarycolor.g) == ("Serif", 255, 255)
    with pytest.raises(AlignerError, match=r'house\.ass: it has no style "Song"; there are "Sign", "Default"'):
        make("one").render("ass", style=f"{path}#Song")


def test_our_own_captions_lend_their_style(make, written):
    first = written(make("one"), "a.ass", short_captions=True, colour="aqua", highlight="red")
    assert make("one").render("ass", short_captions=True, style=first) == first.read_text()


@pytest.mark.parametrize(
    "options",
    [
        {"font": "a,b"},
        {"font": "a\nb"},
        {"font_size": 0},
        {"colour": "#12"},
        {"highlight": "brightest"},
        {"position": "120%"},
        {"position": "0.7"},
        {"video_size": "9:16"},
        {"style": __file__},  # a form's field is never a path
        {"style": HOUSE.replace("120", "big")},
        {"style": HOUSE.replace("&H00EEEEEE", "white")},
    ],
)
def test_a_bad_value_is_refused_at_once(options):
    with pytest.raises(AlignerError, match=next(iter(options))):
        Subtitles(**options)
