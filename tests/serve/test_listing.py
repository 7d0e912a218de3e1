"""The list's rows, and the next result to review."""

import json
import os
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aligner.result import Untranscribed
from aligner.serve.review import review_router
from aligner.serve.review.rows import read_row

from ..formats.conftest import make_result  # noqa: TID252

WORDS = ("one", "two", "three", "four", "five")


def with_doubts(n, **fields):
    return make_result(" ".join(WORDS), uncertain=WORDS[:n], **fields)


@pytest.fixture
def client(serving, tmp_path):
    for name, n in {"a10": 1, "a9": 3, "b": 0, "Été": 2}.items():
        with_doubts(n, duration=10 - n).save(tmp_path / f"{name}.json")
    with serving(routers=lambda service: [review_router(service, tmp_path)]) as client:
        yield client


def names(client, query=""):
    return [row["name"].removesuffix(".json") for row in client.get(f"/review/results?{query}").json()["results"]]


def data_of(client, page):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', client.get(f"/review/{page}").text)[1])


def review(client, page):
    """Accepts every word, marks the result and saves it, as the editor does. Gives what is said of the next one."""
    links = data_of(client, page)["links"]
    opened = client.get(f"/review/{links['result']}")
    words = [word | {"status": "aligned", "edited": True} for word in opened.json()["words"]]
    edited, headers = opened.json() | {"words": words, "reviewed": True}, {"If-Match": opened.headers["ETag"]}
    assert client.put(f"/review/{links['result']}", json=edited, headers=headers).status_code == 204
    return client.get(f"/review/{links['next']}").json()


@pytest.mark.parametrize(
    ("query", "order"),
    [
        ("", ["a9", "Été", "a10", "b"]),
        ("order=name", ["a9", "a10", "b", "Été"]),
        ("order=length&show=unreviewed", ["b", "a10", "Été", "a9"]),
        ("order=length&named=A", ["a10", "a9"]),
        ("named=json+e%CC%81t", ["Été"]),
    ],
)
def test_next_goes_round_the_lists_order_and_filter(client, query, order):
    assert names(client, query) == order
    page, seen = client.get(f"/review/results?{query}").json()["results"][len(order) // 2]["page"], []
    while page:
        seen.append(data_of(client, page)["saveAs"].removesuffix(".edited.json"))
        found = review(client, page)
        assert (found["reviewed"], found["total"]) == (len(seen), len(order))
        page = found["page"]
    assert seen == order[len(order) // 2 :] + order[: len(order) // 2]
    assert names(client, f"{query}&show=reviewed") == order


def test_a_result_keeps_its_place_when_corrected_but_not_when_made_again(client, tmp_path):
    before = names(client)
    review(client, "edit?name=a9.json")
    assert names(client) == before
    with_doubts(5).save(tmp_path / "b.json")
    (tmp_path / "a10.json").unlink()
    assert names(client) == ["b", "a9", "Été"]


def test_the_way_home_leads_to_the_results_row_or_to_the_one_after(client, monkeypatch):
    monkeypatch.setattr("aligner.serve.review.list_routes.ROWS_ON_A_PAGE", 2)
    for show, place in (("all", (2, 0, "b.json")), ("unreviewed", (2, 0, "Été.json"))):
        review(client, page := f"edit?name=b.json&order=name&show={show}")
        found = client.get(f"/review/results{data_of(client, page)['links']['home'].removeprefix('./')}").json()
        assert (found["offset"], found["at"], found["results"][found["at"]]["name"]) == place
    assert names(client, "offset=99&order=name") == ["b", "Été"]


def test_drafts_are_known_by_the_id_that_the_editor_keeps_them_under(client):
    drafts = f"drafts={data_of(client, 'edit?name=b.json')['id']},0123"
    found = client.get(f"/review/results?{drafts}").json()
    assert [row["name"] for row in found["results"] if row["draft"]] == ["b.json"]
    assert found["counts"] == {"all": 4, "unreviewed": 4, "reviewed": 0, "drafts": 1}
    assert names(client, f"show=drafts&{drafts}") == ["b"]
    assert client.get("/review/results?order=size").json()["error"]["param"] == "order"


def test_a_folder_that_takes_long_to_read_is_listed_bit_by_bit(client, monkeypatch, tmp_path):
    names(client)
    for number in range(3):
        with_doubts(0).save(tmp_path / f"new{number}.json")
    monkeypatch.setattr("aligner.serve.review.list_routes._READING_S", -1)
    answers = [client.get("/review/results").json() for _ in range(3)]
    assert [(found["total"], found["unread"]) for found in answers] == [(5, 2), (6, 1), (7, 0)]


def test_next_skips_a_damaged_result_and_spells_any_name(client, tmp_path):
    (tmp_path / "a91.json").write_bytes((tmp_path / "b.json").read_bytes()[:200])
    with_doubts(0).save(tmp_path / os.fsdecode(b"a92 &#\xe9.json"))
    page = client.get("/review/next?name=a10.json&order=name").json()["page"]
    assert page == "edit?name=a92%20%26%23%E9.json&order=name"
    home = data_of(client, page)["links"]["home"]
    assert client.get(f"/review/results{home.removeprefix('./')}").json()["at"] == 3


def test_silence_is_not_listed_as_a_match():
    assert read_row("a", replace(make_result("a"), text="", words=(), lines=()).render("json").encode()).verdict == (
        "no speech"
    )


@given(*[st.sets(st.sampled_from(WORDS))] * 3, st.booleans(), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_a_row_is_the_same_however_the_file_was_saved(unspoken, uncertain, edited, reviewed, encoding):
    marks = {"unspoken": unspoken, "uncertain": uncertain, "untranscribed": (Untranscribed(0, 0.4, "so"),)}
    made = make_result("ANA: " + " ".join(WORDS), reviewed=reviewed, **marks)
    made = replace(made, words=tuple(replace(word, edited=word.text in edited) for word in made.words))
    row = read_row("a", made.render("json").encode())
    assert row == read_row("a", json.dumps(made.to_dict(), sort_keys=True).encode(encoding))
    counts = len(uncertain - unspoken), len(unspoken - edited), len(edited)
    assert (row.uncertain, row.unspoken, row.edited, row.reviewed) == (*counts, reviewed)
    assert row.doubt == pytest.approx((sum(counts[:2]) + 1) / 6)
