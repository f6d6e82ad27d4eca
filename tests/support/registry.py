"""Real image registries on loopback."""

import contextlib
import json
import socket
import subprocess

from tests.support.programs import eventually

# bcrypt of "secret".
_HTPASSWD = "lab:$2b$04$z5KLqIh2qv5ZLuu3XB5goeVmBjuz5FKH26FhyruxCfRyLlj5YrB0.\n"


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def open_registry(folder, **more):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    storage = {"filesystem": {"rootdirectory": str(folder / "layers")}}
    settings = {"version": "0.1", "http": {"addr": f"127.0.0.1:{port}"}, "storage": storage, **more}
    (folder / "registry.json").write_text(json.dumps(settings))
    words = ["docker-registry", "serve", folder / "registry.json"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: _listens(port))
            yield f"localhost:{port}/team"
        finally:
            process.terminate()


@contextlib.contextmanager
def private_registry(folder):
    """Its login is left in config.json."""
    (folder / "htpasswd").write_text(_HTPASSWD)
    with open_registry(folder, auth={"htpasswd": {"realm": "lab", "path": str(folder / "htpasswd")}}) as name:
        login = {name.partition("/")[0]: {"auth": "bGFiOnNlY3JldA=="}}
        (folder / "config.json").write_text(json.dumps({"auths": login}))
        yield name
