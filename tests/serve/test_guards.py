import socket

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect


@pytest.fixture(scope="module")
def guarded(serving):
    """It takes itself for a public server, but its socket is on loopback like any other here."""
    with serving(
        host="0.0.0.0", token="s3cret", allowed_hosts=("Align.test",), max_upload_mb=0.1, idle_s=0.2
    ) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test"},
        {"host": "127.0.0.1.other.test:80"},
        {"host": "other.test@localhost"},
        {"host": "192.0.2.1"},
        {"host": "[::1"},
        {"origin": "https://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_a_foreign_host_or_page_is_refused(client, headers):
    for response in (client.get("/health", headers=headers), client.post("/v1/align", headers=headers)):
        assert response.status_code == 403 and response.json()["error"]["message"]


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "127.0.0.1:9000", "[::1]:9000"])
def test_its_own_page_passes_under_any_loopback_name_and_port(client, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    assert client.get("/health", headers=headers).status_code == 200


def test_a_public_server_answers_to_addresses_and_to_allowed_names(guarded):
    statuses = {"192.0.2.1:8000": 200, "align.test": 200, socket.gethostname(): 200, "other.test": 403}
    for host, status in statuses.items():
        assert guarded.get("/health?token=s3cret", headers={"host": host}).status_code == status


def test_every_route_needs_the_token(guarded):
    for path in ("/", "/health", "/docs", "/v1/align", "/health?token=é", "/health?token="):
        assert guarded.get(path, headers={"authorization": "Bearer wrong"}).status_code == 401
    assert guarded.get("/health", headers={"authorization": "bearer s3cret"}).status_code == 200


def test_a_browser_trades_the_token_for_a_cookie(guarded):
    response = guarded.get("/docs?a=1&token=s3cret", headers={"accept": "text/html"})
    assert response.headers["location"] == f"{guarded.base_url}/docs?a=1"
    assert {"HttpOnly", "SameSite=strict"} <= set(response.headers["set-cookie"].split("; "))
    assert guarded.get("/health").status_code == 200
    assert guarded.get("/health", headers={"origin": "http://127.0.0.1:1"}).status_code == 403
    guarded.cookies.clear()


def test_a_websocket_stands_behind_the_same_guards(guarded):
    url = f"ws://127.0.0.1:{guarded.base_url.port}/v1/stream"
    for address, origin, status in ((url, None, 401), (f"{url}?token=s3cret", "https://other.test", 403)):
        with pytest.raises(InvalidStatus) as refused, connect(address, origin=origin, proxy=None):
            pass
        assert refused.value.response.status_code == status
    with connect(f"{url}?token=s3cret", proxy=None) as accepted:
        assert "nothing has arrived for 0.2 s" in accepted.recv(60)


@pytest.mark.parametrize(("length", "status"), [(10**10, b"413"), (1000, b"408")])
def test_a_body_that_is_too_large_or_never_comes_is_not_waited_for(guarded, length, status):
    head = "POST /v1/align?token=s3cret HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x"
    with socket.create_connection(("127.0.0.1", guarded.base_url.port), 60) as connection:
        connection.sendall(f"{head}\r\nContent-Length: {length}\r\n\r\n".encode())
        assert connection.recv(100).split()[1] == status


def test_a_body_that_states_no_length_is_limited_too(guarded):
    body = iter([b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n', bytes(200_000)])
    headers = {"content-type": "multipart/form-data; boundary=x"}
    response = guarded.post("/v1/align?token=s3cret", content=body, headers=headers)
    assert response.status_code == 413 and "limit of 0.1 MB" in response.text
