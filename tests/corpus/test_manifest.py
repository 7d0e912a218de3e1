import csv
import io
import json
import os
import tracemalloc
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError
from aligner.corpus.items import with_own_names
from aligner.corpus.manifest import read_manifest


def read(folder, content, name="list.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_manifest(str(folder / name), **options))


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        'audio,text\na.wav,"Voilà, déjà ""fini"""\n',
        '\ufeffAudio;Text\r\n\r\na.wav;"Voilà, déjà ""fini"""\r\n;\r\n',
        'sep=;\nMy clips\n"audio";"text";\n"a.wav";"Voilà, déjà ""fini""";\n',
        'text\tpath\rVoilà, déjà "fini"\ta.wav\r'.encode("utf-16"),
        'file name|transcript\na.wav|Voilà, déjà "fini"',
        lines({"audio": "a.wav", "text": 'Voilà, déjà "fini"', "language": float("nan")}),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (item,) = read(tmp_path, content)
    assert (item.name, item.audio, item.transcript) == ("a", str(tmp_path / "a.wav"), 'Voilà, déjà "fini"')
    assert item.problem is item.language is None


def test_a_named_encoding(tmp_path):
    assert read(tmp_path, "audio,text\na.wav,Łódź".encode("cp1250"), encoding="cp1250")[0].transcript == "Łódź"


@given(
    texts=st.lists(st.text('ab ,;"\t\né', min_size=1).map(lambda text: f"x{text}x"), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_back_what_a_csv_writer_wrote(tmp_path_factory, texts, delimiter, quoting):
    table = io.StringIO()
    rows = [("audio", "text"), *((f"{i}.wav", text) for i, text in enumerate(texts))]
    csv.writer(table, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert [item.transcript for item in read(tmp_path_factory.mktemp("table"), table.getvalue())] == texts


def test_a_book_in_one_cell(tmp_path):
    book = "A line, and more.\n" * 1000 + "word " * 50_000 + "end"
    assert [item.transcript for item in read(tmp_path, f'audio,text\na.wav,"{book}"\nb.wav,B')] == [book, "B"]


def test_nemo(tmp_path):
    audio = str(tmp_path / "wavs/long.wav")
    (tmp_path / "lists").mkdir()
    rows = [
        {"audio_filepath": audio, "text": "x", "duration": 2.5} | more for more in ({}, {"offset": 4, "lang": "de"})
    ]
    items = read(tmp_path / "lists", lines(*rows), "train.json")
    assert [(item.name, item.audio, item.offset, item.duration, item.language) for item in items] == [
        ("wavs/long", audio, 0, 2.5, None),
        ("wavs/long@4.000", audio, 4, 2.5, "de"),
    ]


def test_common_voice(tmp_path):
    (tmp_path / "clips").mkdir()
    sentences = ['"Open it, she said.', 'He did."', '"Whole."']
    table = "client_id\tpath\tsentence\tup_votes\tlocale\n"
    for i, sentence in enumerate(sentences):
        (tmp_path / f"clips/{i}.mp3").touch()
        table += f"abc\t{i}.mp3\t{sentence}\t2\tsv-SE\n"
    assert [(item.name, item.audio, item.transcript, item.locale) for item in read(tmp_path, table)] == [
        (str(i), str(tmp_path / f"clips/{i}.mp3"), sentence, "sv-SE") for i, sentence in enumerate(sentences)
    ]


def test_an_open_quote_swallows_no_row(tmp_path):
    items = read(tmp_path, 'audio,text\na.wav,"One\nb.wav,Two\nc.wav,Three"\n')
    assert [item.transcript for item in items] == ['"One', "Two", 'Three"']


def test_a_cell_may_name_a_transcript_file(tmp_path):
    items = read(tmp_path, "audio,text\na.wav,texts/a.srt\nb.wav,Open notes.txt\n")
    assert [item.transcript for item in items] == [tmp_path / "texts/a.srt", "Open notes.txt"]


def test_seconds(tmp_path):
    assert read(tmp_path, "audio;text;offset;duration\na.wav;x;1,250;2,5")[0].offset == 1.25
    assert read(tmp_path, "audio;text;offset;duration\na.wav;x;;1.200,5")[0].duration == 1200.5
    assert read(tmp_path, "audio,text,duration\na.wav,x,3")[0].duration is None


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"audio": "a.wav", "te', "not a whole JSON object"),
        ("[1]", "not a whole JSON object"),
        ('{"text": "x"}', "no recording"),
        ('{"audio": "a.wav"}', "no transcript"),
        ('{"audio": "a.wav", "text": ["x"]}', "must be text"),
        ('{"audio": "a\\u0000.wav", "text": "x"}', "cannot be the name"),
        ('{"audio": "a.wav", "text": "x", "offset": -1}', "must be seconds"),
        ('{"audio": "a.wav", "text": "x", "offset": "1,250"}', "two ways"),
        ('{"audio": "a.wav", "text": "x", "id": "../x"}', "inside the output folder"),
        ('{"audio": "a.wav", "text": "x", "id": "/x"}', "inside the output folder"),
        ('{"audio": "a.wav", "text": "x", "id": "..\\\\x"}', "inside the output folder"),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, row, cause):
    good = lines({"audio": "b.wav", "text": "y"})
    before, bad, after = read(tmp_path, f"{good}{row}\n{good}")
    assert cause in bad.problem
    assert bad.origin.endswith("list.csv: line 2")
    assert before.problem is after.problem is None


def test_a_damaged_first_row_is_reported_too(tmp_path):
    items = read(tmp_path, 'v", "text": "x"}\n' + lines({"audio": "b.wav", "text": "y"}))
    assert [bool(item.problem) for item in items] == [True, False]


def test_an_unquoted_comma_does_not_cut_the_text_short(tmp_path):
    assert "3 cells" in read(tmp_path, "audio,text\na.wav,Hello, world\n")[0].problem


@given(st.text("./\\a:~", max_size=8), st.text("./\\a:", min_size=1, max_size=8))
def test_no_name_leaves_the_output_folder(tmp_path_factory, given_id, audio):
    folder = tmp_path_factory.mktemp("names")
    (item,) = read(folder, lines({"audio": audio, "text": "x", "id": given_id}))
    assert item.problem or (folder / f"{item.name}.json").resolve().is_relative_to(folder.resolve())


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no items"), ("a.wav,Hello\n", "header"), (bytes(range(256)), "no items"), ('[{"audio": 1}]', "array")],
)
def test_what_is_no_manifest_is_refused(tmp_path, content, cause):
    with pytest.raises(AlignerError, match=rf"list\.csv: .*{cause}"):
        read(tmp_path, content)


def test_a_large_manifest_is_streamed(tmp_path):
    path = tmp_path / "large.tsv"
    path.write_bytes(b"audio\ttext\nbad.wav\tcaf\xe9\n" + (b"a.wav\t" + b"word " * 200 + b"\n") * 30_000)
    tracemalloc.start()
    items = with_own_names(read_manifest(str(path)), [".json"])
    assert "--encoding" in next(items).problem
    assert next(islice(items, 2000, None)).name == "a~2001"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("depth", [900, 1000, 100_000])
def test_deep_nesting_costs_only_its_row(tmp_path, depth):
    deep = '{"audio": "a.wav", "text": ' + "[" * depth + "]" * depth + "}\n"
    bad, good = read(tmp_path, deep + lines({"audio": "b.wav", "text": "y"}))
    assert "nested too deeply" in bad.problem or "must be text" in bad.problem
    assert good.transcript == "y"


def test_comments_and_commas_between_objects(tmp_path):
    items = read(tmp_path, '// clips\n{"audio": "a.wav", "text": "x"},\n# more\n{"audio": "b.wav", "text": "y"}\n')
    assert [(item.name, item.problem) for item in items] == [("a", None), ("b", None)]


@pytest.fixture
def voice(tmp_path):
    (tmp_path / "wavs").mkdir()
    for name in ("V1-01.wav", "V1-02.flac"):
        (tmp_path / "wavs" / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    "content",
    [
        'V1-01|"At 9, Dr. Ames|"At nine, Doctor Ames\nV1-02|came in."|came in."\n',
        'V1-01|"At nine, Doctor Ames\nV1-02|came in."|\n',
        'V1-01|7|"At nine, Doctor Ames\nV1-02|Ana|came in."\n',
        'V1-01|"At nine, Doctor Ames|Ana\nV1-02|came in."|7\n',
        '\ufeffMy voice\r\n\r\nID|Text|Normalized text\r\nV1-01|x y| "At nine, Doctor Ames\r\n||\r\nV1-02|came in."',
        'V1-01\t"At nine, Doctor Ames\nV1-02\tcame in."\n'.encode("utf-16"),
        'V1-01;"""At nine, Doctor Ames"\nV1-02;"came in."""\n',
        '"V1-01","""At nine, Doctor Ames",\n"V1-02","came in.""",\n',
    ],
)
def test_lj_speech(voice, content):
    assert [(item.name, item.audio, item.transcript, item.problem) for item in read(voice, content)] == [
        ("V1-01", str(voice / "wavs/V1-01.wav"), '"At nine, Doctor Ames', None),
        ("V1-02", str(voice / "wavs/V1-02.flac"), 'came in."', None),
    ]


def test_lj_speech_keeps_every_row(voice):
    items = read(voice, "gone|One.\nwavs/V1-01.wav|Two.\nV1-02\nV1-02|a|b|c\n../V1-01|Five.\n")
    assert [(item.name, os.path.relpath(item.audio, voice)) for item in items[:2]] == [
        ("gone", "wavs/gone.wav"),
        ("wavs/V1-01", "wavs/V1-01.wav"),
    ]
    causes = ("no transcript", "4 cells", "inside the output folder")
    assert all(cause in item.problem for cause, item in zip(causes, items[2:], strict=True))


def test_columns_are_not_guessed_where_they_are_unclear(voice):
    assert "unclear which ','" in read(voice, "V1-01,Well, then\n")[0].problem
    with pytest.raises(AlignerError, match="header names"):
        read(voice, "clip,mood,caption\nV1-01,calm,Hello\n")
