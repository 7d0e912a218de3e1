import socket
from importlib import import_module

import pytest

from aligner.cli.main import main


def refusal(capsys, *args):
    with pytest.raises(SystemExit) as stopped:
        main(["serve", *args])
    return stopped.value.code, capsys.readouterr().err


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("ALIGN_TOKEN", raising=False)


@pytest.mark.parametrize("args", [["--host", host] for host in ("0.0.0.0", "::", "", "a.test")] + [["--token", ""]])
def test_no_socket_is_made_for_other_machines_without_a_token(capsys, monkeypatch, args):
    monkeypatch.setattr("aligner.serve.listen.open_socket", lambda settings: pytest.fail("a socket was asked for"))
    code, message = refusal(capsys, *args)
    assert code == 2 and "--token" in message


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, message = refusal(capsys, "--port", str(port))
    assert code == 1 and f"cannot listen on 127.0.0.1, port {port}: address already in use" in message


def test_a_missing_extra_is_named(capsys, monkeypatch):
    monkeypatch.setattr(import_module("aligner.cli.serve"), "find_spec", lambda name: None)
    assert 'pip install "wavefront-aligner[serve]"' in refusal(capsys, "--port", "0")[1]
