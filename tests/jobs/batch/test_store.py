import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from aligner import AlignerError, Alignment
from aligner.base.files import drafting
from aligner.corpus.items import Item
from aligner.jobs.batch.outcome import Outcome
from aligner.jobs.batch.report import report_row
from aligner.jobs.batch.settings import Settings
from aligner.jobs.batch.store import Store, stamp_of

RESULT = Alignment.load(Path(__file__).parents[2] / "formats/result-v1.json")


@pytest.fixture
def item(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"sound")
    os.utime(tmp_path / "a.wav", ns=(10**18, 10**18))
    (tmp_path / "a.txt").write_text("Hello.")
    return Item("a", "a.wav", str(tmp_path / "a.wav"), tmp_path / "a.txt")


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "out"), "ctm")


def test_the_stamp_of_format_1_stays_the_same(item, tmp_path):
    """Or an upgrade would redo every finished batch."""
    options = Settings({"model": "base", "device": "cpu", "a_later_option": None}, {"language": None}).identity()
    assert Store(str(tmp_path)).stamp(item, options) == "b976e17006ac0cde6a1c607f"


def test_the_stamp_follows_every_input(item, store):
    stamps = [store.stamp(item, {}), store.stamp(item, {"channel": 2})]
    stamps.append(store.stamp(item, {"language": "fr"}))
    stamps += [store.stamp(replace(item, **change), {}) for change in ({"offset": 1.0}, {"language": "de"})]
    item.transcript.write_text("Hallo.")
    stamps.append(store.stamp(item, {}))
    Path(item.audio).write_bytes(b"noise")
    stamps.append(store.stamp(item, {}))
    assert len(set(stamps)) == len(stamps)


def test_a_missing_file_is_due_and_a_damaged_result_stays(item, store):
    store.save(item, "one", RESULT)
    saved = store.load(item)
    assert (saved, stamp_of(saved)) == (RESULT, "one")
    assert store.beside(item, saved).plan(store.asked(item)) == ({}, [])
    os.unlink(f"{store.folder}/a.ctm")
    assert list(store.beside(item, saved).plan(store.asked(item)).due) == [f"{store.folder}/a.ctm"]
    os.truncate(store.path_of("a"), 100)
    with pytest.raises(AlignerError, match=r"cut short.*it stays"):
        store.load(item)
    os.truncate(store.path_of("a"), 0)
    assert store.load(item) is None


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ({"speaker": "Anna"}, "not a result"),
        ({"format_version": 99}, "upgrade"),
        (RESULT.to_dict() | {"batch": {"format_version": 99}}, "newer release"),
    ],
)
def test_foreign_and_newer_files_stay(item, store, stored, cause):
    os.mkdir(store.folder)
    Path(store.path_of("a")).write_text(json.dumps(stored))
    with pytest.raises(AlignerError, match=rf"a\.json: .*{cause}"):
        store.load(item)


def test_a_kill_between_the_two_renames_leaves_no_stale_file(item, store, monkeypatch):
    store.save(item, "one", RESULT)
    rename = os.replace

    def only_json(old, new):
        if not new.endswith(".json"):
            raise KeyboardInterrupt
        rename(old, new)

    monkeypatch.setattr(os, "replace", only_json)
    with pytest.raises(KeyboardInterrupt):
        store.save(item, "two", RESULT, store.load(item))
    assert (stamp_of(store.load(item)), os.path.exists(f"{store.folder}/a.ctm")) == ("two", False)


def test_an_adapter_is_known_by_its_weights_and_its_configuration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("lora", "base"):
        os.mkdir(folder)
    settings = Settings({"model": "base", "adapter": "lora"}, {})
    Path("lora/adapter_model.bin").write_text("weights")
    Path("lora/adapter_config.json").write_text('{"lora_alpha": 8}')
    before = settings.identity()
    assert settings.from_anywhere().loading == {"model": "base", "adapter": str(tmp_path / "lora")}
    assert settings.from_anywhere().identity() == before
    Path("lora/adapter_config.json").write_text('{"lora_alpha": 16}')
    assert settings.identity() != before


def test_an_input_is_never_replaced(item, tmp_path):
    with pytest.raises(AlignerError, match="would replace"):
        Store(str(tmp_path), "audacity").save(item, "one", RESULT)
    assert item.transcript.read_text() == "Hello."


def test_a_link_does_not_lead_out(item, store, tmp_path):
    os.mkdir(store.folder)
    os.symlink(tmp_path, f"{store.folder}/link")
    with pytest.raises(AlignerError, match="leads out"):
        store.save(replace(item, name="link/b"), "one", RESULT)


def test_an_interrupted_draft_leaves_the_old_file(tmp_path):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), drafting(str(path)) as write:
        write("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_two_runs_do_not_write_one_file(tmp_path):
    path = str(tmp_path / "a")
    with drafting(path) as write:
        write("first")
        with pytest.raises(AlignerError, match="another run"), drafting(path):
            pass
    assert Path(path).read_text() == "first"


def test_the_report_is_safe_in_a_spreadsheet():
    row = report_row(Outcome("=1+1", "failed", audio="@a\tb", error="-x\ny"))
    assert row == "'=1+1\tfailed\t\t\t\t\t\t\t\t'@a b\t'-x y\t\t\t\t\n"
