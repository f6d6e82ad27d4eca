"""Serves cases as people keep them: git by its own CGI program, plain files, and the Hub's API for datasets."""

import base64
import hashlib
import json
import os
import subprocess
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.programs import command
from tests.support.servers import BackgroundServer, QuietHandler

TOKEN = "source-token-71c0"
HUB_COMMIT = "ab" * 20
_LOGINS = (
    f"Bearer {TOKEN}",
    *(f"Basic {base64.b64encode(f'{user}:{TOKEN}'.encode()).decode()}" for user in ("x-access-token", "me")),
)


def commit(folder, *tags):
    """Commits all that is in the folder, and returns the commit's id."""
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "Cases"), *(("tag", tag) for tag in tags)):
        command(*git, *words)
    return command(*git, "rev-parse", "HEAD").strip()


class _Handler(QuietHandler):
    def do_GET(self):
        path, login = unquote(urlsplit(self.path).path), self.headers.get("Authorization")
        self.server.logins.append(login)
        if "private" in path and login not in _LOGINS:
            self._send(401, headers={"WWW-Authenticate": "Basic"})
        elif path in self.server.answers:
            self._send(*self.server.answers[path])
        elif path.endswith(("/info/refs", "/git-upload-pack")):
            self._git(path)
        elif "/datasets/" in path:
            self._hub(path.removeprefix("/api").removeprefix("/datasets/").split("/", 4))
        else:
            self._file(self.server.folder / path.lstrip("/"))

    do_POST = do_HEAD = do_GET

    def _git(self, path):
        environment = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": self.server.folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": urlsplit(self.path).query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
        head, _, content = reply.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._send(int(headers.pop("Status", "200")[:3]), content, headers)

    def _hub(self, parts):
        folder = self.server.folder / parts[1]
        if not folder.is_dir() or parts[3] not in ("main", HUB_COMMIT):
            self._send(404, headers={"X-Error-Code": "RevisionNotFound"})
        elif parts[2] == "revision":
            # As for a large repository, the files are left to the tree, which comes in pages.
            self._send(200, json.dumps({"id": "/".join(parts[:2]), "sha": HUB_COMMIT, "siblings": []}).encode())
        elif parts[2] == "tree":
            self._tree(folder, int(parse_qs(urlsplit(self.path).query).get("cursor", [0])[0]))
        else:
            self._file(folder / parts[4])

    def _tree(self, folder, start):
        paths, end = sorted(folder.rglob("*")), start + 2
        page = [
            {"path": str(each.relative_to(folder)), "oid": "0", "size": each.stat().st_size}
            | {"type": "file" if each.is_file() else "directory"}
            for each in paths[start:end]
        ]
        following = f"http://{self.headers['Host']}{urlsplit(self.path).path}?cursor={end}"
        self._send(200, json.dumps(page).encode(), {"Link": f'<{following}>; rel="next"'} if paths[end:] else {})

    def _file(self, path):
        if not path.is_file():
            return self._send(404)
        self.server.served.append(path.name)
        tag = hashlib.sha256(path.read_bytes()).hexdigest()
        return self._send(200, path.read_bytes(), {"ETag": f'"{tag}"', "X-Repo-Commit": HUB_COMMIT})

    def _send(self, status, content=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content * (self.command != "HEAD"))


class SourceServer(BackgroundServer):
    """Whatever has `private` in its path needs the token."""

    def __init__(self, folder, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.folder, self.url = folder, f"http://{address}:{self.server_address[1]}"
        self.answers, self.logins, self.served = {}, [], []
