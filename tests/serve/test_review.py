import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from aligner.engine.phones.g2p.__init__ import is_installed
from aligner.result import Alignment, Phone
from aligner.serve.review import review_router


@pytest.fixture
def folder(tmp_path, clip, result):
    """Holds a.json and its recording, and has a result beside it that is not served."""
    (served := tmp_path / "served").mkdir()
    (served / "a.wav").write_bytes(clip.wav)
    replace(result, audio=str(served / "a.wav")).save(served / "a.json")
    shutil.copy(served / "a.json", tmp_path / "private.json")
    return served


@pytest.fixture
def client(serving, folder):
    with serving(routers=lambda service: [review_router(service, folder)]) as client:
        yield client


def save(client, content, version):
    return client.put("/review/result?name=a.json", json=content, headers={"If-Match": version})


def test_no_name_leads_out_of_the_folder(client, folder):
    private = folder.parent / "private.json"
    (folder / "link.json").symlink_to(private)
    before, opened = private.read_bytes(), client.get("/review/result?name=a.json")
    for name in ("../private.json", str(private), "link.json", "a.wav", "a\0.json", private.as_uri()):
        for route in ("result", "edit", "loudness", "clip"):
            assert client.get(f"/review/{route}", params={"name": name, "index": 0}).status_code == 404
        headers = {"If-Match": opened.headers["ETag"]}
        assert client.put("/review/result", params={"name": name}, json=opened.json(), headers=headers).is_client_error
    assert private.read_bytes() == before
    assert [row["name"] for row in client.get("/review/results").json()["results"]] == ["a.json"]


def test_of_several_saves_over_one_version_one_is_taken(client, folder):
    opened = client.get("/review/result?name=a.json")
    with ThreadPoolExecutor(6) as pool:
        saves = pool.map(lambda n: save(client, opened.json() | {"by": n}, opened.headers["ETag"]), range(6))
        statuses = [answer.status_code for answer in saves]
    assert sorted(statuses) == [204] + [412] * 5
    assert Alignment.load(folder / "a.json").extra == {"by": statuses.index(204)}


def test_a_bad_save_leaves_the_file_alone(client, folder):
    before, opened = (folder / "a.json").read_bytes(), client.get("/review/result?name=a.json")
    assert client.put("/review/result?name=a.json", json=opened.json()).status_code == 428
    for change, cause in (({"audio": "../other.wav"}, "another recording"), ({"words": 3}, "words")):
        answer = save(client, opened.json() | change, opened.headers["ETag"])
        assert answer.status_code == 400
        assert cause in answer.json()["error"]["message"]
    assert (folder / "a.json").read_bytes() == before


def test_the_most_doubtful_results_come_first_and_a_damaged_one_is_named(client, folder, result):
    doubtful = (replace(result.words[0], status="uncertain"), *result.words[1:])
    replace(result, words=doubtful).save(folder / "z.json")
    (folder / "cut.json").write_bytes((folder / "a.json").read_bytes()[:200])
    (folder / "manifest.json").write_text(json.dumps({"audio": "a.wav"}))
    rows = client.get("/review/results").json()["results"]
    assert [row["name"] for row in rows] == ["cut.json", "z.json", "a.json"]
    assert "cut short" in rows[0]["error"]


def test_a_stretch_is_timed_on_the_recordings_clock(client, result):
    some = result.words[2:5]
    stretch = {"start": some[0].start, "end": some[-1].end, "words": [word.text for word in some]}
    found = client.post("/review/stretch?name=a.json", json=stretch).json()["words"]
    assert [word["start"] for word in found] == pytest.approx([word.start for word in some], abs=0.06)
    assert client.post("/review/stretch?name=a.json", json=stretch | {"start": 50, "end": 51}).status_code == 400


@pytest.mark.parametrize("source", ["spelling", "mine.dict"])
def test_a_stretch_has_phones_in_the_symbols_of_its_result(client, folder, result, source):
    if source == "spelling" and not is_installed():
        pytest.skip("needs the extra phones")
    old = result.words[1]
    phones = tuple(Phone(text, old.start, old.end) for text in ("OW1", "L", "D"))
    words = (result.words[0], replace(old, phones=phones), *result.words[2:])
    made = {"audio": str(folder / "a.wav"), "made_with": {"pronunciations": source}}
    replace(result, words=words, **made).save(folder / "a.json")
    stretch = {"start": old.start, "end": words[2].end, "words": ["Old,", "lighthouse"], "phones": True}
    found = client.post("/review/stretch?name=a.json", json=stretch).json()["words"][0]
    assert [one["text"] for one in found["phones"]] == (["oʊ", "l", "d"] if source == "spelling" else ["OW1", "L", "D"])
    first, *_, last = found["phones"]
    assert (first["start"], first["stress"], last["end"]) == (found["start"], "primary", found["end"])


def test_a_word_that_is_known_to_be_spoken_is_timed(client, result):
    words = [word.text for word in result.words]
    stretch = {"start": 0, "end": 3.3, "words": [*words[:4], "very", "quietly", "indeed", *words[4:]]}
    for spoken in ([], [4, 5, 6]):
        found = client.post("/review/stretch?name=a.json", json=stretch | {"spoken": spoken}).json()["words"]
        assert [word["start"] is not None for word in found[4:7]] == [bool(spoken)] * 3


def test_a_tab_is_told_in_a_page_what_is_missing(serving, folder):
    with serving(routers=lambda service: [review_router(service, folder)], token="secret") as client:
        client.headers["accept"] = "text/html"
        assert "<h1>The token is missing or wrong</h1>" in client.get("/review/").text
        answer = client.get("/review/edit?name=<i>.json", headers={"authorization": "Bearer secret"})
        assert answer.status_code == 404 and "There is no result &#x27;&lt;i&gt;.json" in answer.text

        # From another page, only a link with the token passes, and only to a page that sets the cookie.
        link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
        answer = client.get("/review/results?token=secret", headers=link)
        assert f'url={client.base_url}/review/results"' in answer.text and "a.json" not in answer.text
        assert client.get("/review/results").status_code == 200
        assert client.get("/review/results", headers=link).status_code == 403
        assert client.get("/review/results?token=wrong", headers=link).status_code == 401
        assert client.get("/?token=secret", headers=link | {"sec-fetch-dest": "iframe"}).status_code == 403
        assert client.post("/review/results?token=secret", headers=link).status_code == 403


def test_a_dropped_recording_stays_in_the_folder_and_replaces_nothing(client, folder, clip):
    form = {"files": {"audio": ("../a.wav", clip.wav)}, "data": {"transcript": clip.text}}
    names = [client.post("/review/results", **form).json()["name"] for _ in range(2)]
    assert names == ["dropped/a.json", "dropped/a~2.json"]
    assert (folder / "dropped/a~2.wav").read_bytes() == clip.wav
