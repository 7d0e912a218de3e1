"""Every way in takes its options from the one record."""

import numpy as np
import pytest

from aligner.cli.align import align
from aligner.cli.batch import batch
from aligner.engine.request import open_request
from aligner.jobs.batch.settings import Settings
from aligner.options import FLAGS
from aligner.serve.options import OPTIONS


@pytest.mark.parametrize("name", FLAGS)
def test_an_option_reaches_the_commands_the_form_and_the_stamp(name):
    for command in (align, batch):
        assert name in {option.name for option in command.params}
    assert name in OPTIONS
    assert Settings({}, {name: "a"}).identity() != Settings({}, {name: "b"}).identity()


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="langauge"):
        open_request(np.zeros(16_000, np.float32), "A text.", langauge="en")
