import io
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from aligner.engine.batching import Abandoned, is_wanted


def post(client, wav, text):
    return client.post("/v1/align", data={"transcript": text, "language": "en"}, files={"audio": ("a.wav", wav)})


def send_and_wait(client, wav, text):
    """An open connection that has sent its whole request."""
    request = client.build_request("POST", "/v1/align", data={"transcript": text}, files={"audio": ("a.wav", wav)})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    connection.sendall(f"POST /v1/align HTTP/1.1\r\n{head}\r\n".encode() + request.read())
    return connection


def wav_of(samples, rate=16_000):
    soundfile.write(file := io.BytesIO(), samples, rate, format="WAV")
    return file.getvalue()


def test_32_clients_at_once_get_what_they_would_get_alone(client, tiny, clip):
    kinds = [(21_000, "The old lighthouse"), (30_000, "The old lighthouse stands")]
    kinds = [(wav_of(clip.samples[start:end]), text) for start in (0, 3000) for end, text in kinds]
    alone = [tiny.align(wav, text, language="en").to_dict()["words"] for wav, text in kinds]
    with ThreadPoolExecutor(32) as pool:
        together = list(pool.map(lambda kind: post(client, *kind).json()["words"], kinds * 8))
    assert together == alone * 8


def test_waiting_requests_share_a_batch_and_one_too_many_is_refused(serving, gated, clip, until):
    with serving(gated, max_queue=4) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(post, client, clip.wav, "first")
        until(lambda: gated.batches)
        others = [pool.submit(post, client, clip.wav, text) for text in ("a", "crash", "b")]
        until(lambda: len(client.service._short._waiting) == 3)
        refused = post(client, clip.wav, "c")
        gated.gate.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert "limit of 4 requests" in refused.text
        assert [each.result().json().get("text") for each in (first, *others)] == ["first", "a", None, "b"]
        assert others[1].result().status_code == 500
        assert sorted(gated.batches[1]) == ["a", "b", "crash"]
        assert client.service.requests.taken == 0


def test_a_client_that_hangs_up_frees_its_work(serving, gated, clip, until):
    with serving(gated) as client:
        with send_and_wait(client, clip.wav, "running"):
            until(lambda: gated.batches)
            with send_and_wait(client, clip.wav, "waiting"):
                until(lambda: client.service._short._waiting)
            until(lambda: client.service.requests.taken == 1 and not client.service._short._waiting)
        assert gated.abandoned.wait(60)
        gated.gate.set()
        assert post(client, clip.wav, "next").status_code == 200
        assert gated.batches == [["running"], ["next"]]


def test_the_pipeline_stops_when_its_result_is_not_wanted(tiny, clip):
    answers = iter([True, True, False])
    token = is_wanted.set(lambda: next(answers))
    with pytest.raises(Abandoned):
        tiny.align(clip.samples, clip.text)
    is_wanted.reset(token)


def test_a_clip_does_not_wait_behind_a_long_recording(serving, gated, clip, until):
    with serving(gated) as client, send_and_wait(client, wav_of(np.zeros(200_000), 1000), "long"):
        until(lambda: gated.batches)
        with send_and_wait(client, clip.wav, "short"):
            until(lambda: len(gated.batches) == 2)
            assert not gated.abandoned.is_set()


def test_a_request_that_shares_a_batch_gets_its_recordings_warnings(serving, gated, clip, until):
    run = gated.run
    gated.run = lambda requests: [
        replace(result, warnings=(f"the recording is damaged at {result.text} s",)) for result in run(requests)
    ]
    with serving(gated) as client, ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(post, client, clip.wav, "1")]
        until(lambda: gated.batches)
        answers += [pool.submit(post, client, clip.wav, text) for text in "23"]
        until(lambda: len(client.service._short._waiting) == 2)
        gated.gate.set()
        warnings = [answer.result().headers.get_list("x-align-warning") for answer in answers]
    assert warnings == [[f"a.wav is damaged at {text} s"] for text in "123"]
