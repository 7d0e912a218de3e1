import json

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect


def opened(client):
    return connect(f"ws://127.0.0.1:{client.base_url.port}/v1/stream", proxy=None)


@pytest.mark.parametrize("sample_format", ["int16", "float32"])
def test_words_come_before_the_end_and_then_the_result(client, clip, result, sample_format):
    data = (clip.samples if sample_format == "int16" else clip.samples / np.float32(32768)).tobytes()
    with opened(client) as socket:
        socket.send(json.dumps({"text": clip.text, "language": "en", "sample_format": sample_format}))
        assert json.loads(socket.recv(60)) == {"type": "ready"}
        socket.send(data[: len(data) // 2 + 1])  # it ends inside a sample
        messages = [json.loads(socket.recv(60))]
        socket.send(data[len(data) // 2 + 1 :])
        socket.send('{"type": "finish"}')
        messages += map(json.loads, socket)
    words = [word for message in messages[:-1] for word in message["words"]]
    assert words == messages[-1]["result"]["words"]
    assert [word["start"] for word in words] == pytest.approx([word.start for word in result.words], abs=0.08)


@pytest.mark.parametrize(
    ("messages", "cause", "param"),
    [
        ([b"\0\0"], "the first message must be JSON", None),
        (["Hello"], "the message: invalid JSON", None),
        (['{"txt": "Hello"}'], "text: field required", "text"),
        (['{"text": "..."}'], "it has no words", "text"),
        (['{"text": "Hello", "language": "Elvish"}'], "unknown language", "language"),
        (['{"text": "Hello", "sample_rate": 0}'], "the sample rate must be", None),
        (['{"text": "Hello"}', '{"type": "stop"}'], "type: input should be 'finish'", "type"),
        (['{"text": "Hello"}', '{"type": "finish"}'], "has had no sound", None),
        (['{"text": "Hello", "sample_format": "float32"}', b"\xff" * 8], "NaN", None),
    ],
)
def test_a_bad_message_gets_its_cause(client, messages, cause, param):
    with opened(client) as socket:
        for message in messages:
            socket.send(message)
        while (answer := json.loads(socket.recv(60)))["type"] == "ready":
            pass
    assert cause in answer["error"]["message"]
    assert answer["error"]["param"] == param


def test_streams_are_limited_and_a_hang_up_frees_a_place(serving, until, tmp_path):
    (private := tmp_path / "private.txt").write_text("Not for clients")
    with serving(max_streams=1) as client:
        with opened(client) as socket:
            socket.send(json.dumps({"text": str(private)}))  # only text, so it is not refused as a file's name
            assert json.loads(socket.recv(60)) == {"type": "ready"}
            with pytest.raises(InvalidStatus, match="429"), opened(client):
                pass
        until(lambda: client.service.streams.taken == 0)
