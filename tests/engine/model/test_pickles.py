import os
import pickle
import zipfile
from collections import OrderedDict

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from aligner import AlignerError
from aligner.engine.model.checkpoint import read_checkpoint
from aligner.engine.model.pickles import read_pickled

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.int64, torch.bool]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("pickles") / "a.pt"


@st.composite
def tensors(draw):
    """Some are views, at an offset and with other strides."""
    shape = draw(st.lists(st.integers(0, 4), max_size=3))
    x = torch.arange(torch.Size(shape).numel()).reshape(shape).to(draw(st.sampled_from(DTYPES)))
    return x.transpose(0, -1)[1:] if shape and draw(st.booleans()) else x


@given(st.dictionaries(st.text(max_size=3), tensors(), max_size=4), st.booleans())
def test_it_reads_what_torch_saved(path, weights, zipped):
    state = OrderedDict(weights)
    state._metadata = {"": {"version": 1}}  # as a state_dict has
    others = {"dims": {"n": 3}, "parameter": torch.nn.Parameter(torch.ones(2))}
    path.unlink(missing_ok=True)
    extras = {"shape": torch.Size([1]), "dtype": torch.half, "device": torch.device("cpu"), "set": {1}, "bytes": b"a"}
    torch.save({"state": state, "tied": dict(weights), **others, **extras}, path, _use_new_zipfile_serialization=zipped)
    read = read_pickled(path)
    wanted = {"state": weights, "tied": weights, **others}
    torch.testing.assert_close({key: read[key] for key in wanted}, wanted, rtol=0, atol=0)


def rezipped(path, change):
    with zipfile.ZipFile(path) as old:
        entries = {name: change(name, old.read(name)) for name in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in entries.items():
            new.writestr(name, data)
    return path


def test_a_compressed_file_is_read_and_a_storage_that_is_too_short_is_refused(tmp_path):
    torch.save({"x": torch.arange(8.0)}, path := tmp_path / "a.pt")
    assert read_pickled(rezipped(path, lambda name, data: data))["x"].tolist() == list(range(8))
    with pytest.raises(ValueError, match="larger than its storage"):
        read_pickled(rezipped(path, lambda name, data: data[:-4] if name.endswith("data/0") else data))


@pytest.mark.parametrize("form", ["zip", "old", "bare"])
def test_a_checkpoint_runs_no_code_whatever_torch_has_been_told_to_allow(form, tmp_path, monkeypatch):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    monkeypatch.delattr(torch, "load")
    path, saved = tmp_path / "a.pt", {"dims": MakesAFolder()}
    if form == "bare":
        path.write_bytes(pickle.dumps(saved))
    else:
        torch.save(saved, path, _use_new_zipfile_serialization=form == "zip")
    with pytest.raises(AlignerError, match=r"a\.pt: it holds more than tensors \(\w+\.mkdir\)"):
        read_checkpoint(str(path))
    assert not (tmp_path / "made").exists()
