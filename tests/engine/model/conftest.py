import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
from huggingface_hub import file_download


class Hub(ThreadingHTTPServer):
    """As much of the Hugging Face Hub as its client needs to list and download files."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories, self.gated, self.downloads, self.up = {}, set(), [], True

    def publish(self, name, files, revision="main"):
        """`files` is a folder, or bytes by name. Gives the commit."""
        files = files if isinstance(files, dict) else {path.name: path.read_bytes() for path in files.iterdir()}
        commit = hashlib.sha1(b"".join(files.values())).hexdigest()
        self.repositories.setdefault(name, {}).update({revision: (commit, files), commit: (commit, files)})
        return commit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, parts = self.server, urlsplit(self.path).path.removeprefix("/api/models").split("/")[1:]
        if not hub.up or len(parts) < 4:
            return self.reply(400)
        name, (action, revision, *file) = "/".join(parts[:2]), map(unquote, parts[2:])
        if name not in hub.repositories:
            return self.reply(401, {"X-Error-Code": "RepoNotFound"})
        if revision not in hub.repositories[name]:
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = hub.repositories[name][revision]
        if action == "tree":
            listing = [{"type": "file", "path": path, "size": len(data), "oid": commit} for path, data in files.items()]
            return self.reply(200, {}, json.dumps(listing).encode())
        if name in hub.gated:
            return self.reply(401, {"X-Error-Code": "GatedRepo"})
        if (data := files.get("/".join(file))) is None:
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        hub.downloads += file * (self.command == "GET")
        return self.reply(200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()}, data)

    do_HEAD = do_GET

    def reply(self, status, headers=(), data=b""):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The real client, with an empty cache, talks to a Hub on loopback and to nothing else."""
    server, look_up = Hub(), socket.getaddrinfo
    address = f"http://127.0.0.1:{server.server_port}"

    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1"
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(huggingface_hub.list_repo_files.__self__, "endpoint", address)
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setattr(file_download, name, value, raising=False)  # older releases copy them at import
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()
