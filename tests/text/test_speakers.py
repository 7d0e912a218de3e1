from dataclasses import replace

from aligner.text.speakers import speakers_of


def speakers(result):
    return [line.speaker for line in result.lines]


def test_a_speaker_holds_until_the_next_label(aligned):
    result = aligned("A title\nMIRA: We sail at six.\nBring a coat.\n\n[wind]\nTOM: Which\ncoat?")
    assert speakers(result) == [None, "MIRA", "MIRA", "MIRA", "TOM", "TOM"]


def test_a_label_that_is_read_aloud_names_nobody(aligned):
    result = aligned("MIRA: We sail at six.\nWarning: it is cold.")
    words = [replace(word, status="aligned") if word.text == "Warning:" else word for word in result.words]
    assert speakers_of([replace(line, speaker=None) for line in result.lines], words) == ["MIRA", "MIRA"]


def test_a_cue_goes_to_its_first_speaker_and_hands_on_its_last(aligned):
    cues = ["- MIRA: Ready?\n- TOM: Nearly.", "One moment.", "<v Ida>Hurry.", "Coming."]
    result = aligned("WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n{cue}\n\n" for cue in cues))
    assert speakers(result) == ["MIRA", "TOM", "Ida", None]
