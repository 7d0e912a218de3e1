from itertools import chain, count, islice

import pytest

from aligner.base.tables import ANY, find_columns, possible_headers, split_line, stream_rows


@pytest.mark.parametrize("line", ["0.5\t1\ta, b", "0.5;1;a, b", '0.5,1,"a, b"', "0.5 1  a, b", '"0.5"\t"1"\t"a, b"'])
def test_a_line_shows_its_own_separator(line):
    assert split_line(line, ANY) == ["0.5", "1", "a, b"]


def test_a_header_is_found_below_a_title():
    known = {"start": ["start"], "text": ["word", "text"]}
    headers = possible_headers(["Words, timed", "", "text;start", "hello;1"], ",;")
    header = next(one for one in headers if find_columns(one.cells, known))
    assert (header.at, header.separator, find_columns(header.cells, known)) == (2, ";", {"start": 1, "text": 0})


def test_an_endless_table_streams_past_a_quote_that_is_never_closed():
    lines = chain(['a.wav,"two', 'lines"', 'b.wav,"open'], (f"{n}.wav,text" for n in count()))
    rows = stream_rows(enumerate(lines, 1), ",", lambda line: ".wav" in line)
    assert [(number, cells) for number, _, cells in islice(rows, 3)] == [
        (1, ["a.wav", "two\nlines"]),
        (3, ["b.wav", '"open']),
        (4, ["0.wav", "text"]),
    ]
