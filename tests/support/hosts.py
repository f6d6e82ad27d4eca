"""Outside hosts for a sandbox to reach by name: indexes for pip, apt and npm, and cases that use them."""

import contextlib
import functools
import hashlib
import io
import json
import select
import socket
import socketserver
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler

from tests.support.programs import command
from tests.support.proxy import private_authority
from tests.support.scenes import BASE, write_scene
from tests.support.servers import BackgroundServer


def _write_wheel(folder):
    (folder / "simple/greet").mkdir(parents=True)
    with zipfile.ZipFile(folder / "simple/greet/greet-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('from pip')")
        wheel.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        wheel.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greet-1.0.dist-info/RECORD", "")


def _write_deb(folder):
    control = "Package: greet\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: greets\n"
    for path, content in {"DEBIAN/control": control, "usr/share/greet": "from apt"}.items():
        (folder / "tree" / path).parent.mkdir(parents=True)
        (folder / "tree" / path).write_text(content)
    command("dpkg-deb", "--root-owner-group", "-b", folder / "tree", folder / "greet.deb")
    content = (folder / "greet.deb").read_bytes()
    facts = f"Filename: greet.deb\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n"
    (folder / "Packages").write_text(control + facts)


def _write_npm_package(folder, host):
    about = {"name": "greet", "version": "1.0.0"}
    with tarfile.open(folder / "greet.tgz", "w:gz") as archive:
        for name, content in {"package.json": json.dumps(about), "index.js": "console.log('from npm')"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    version = about | {"dist": {"tarball": f"https://{host}/greet.tgz"}}
    (folder / "greet").write_text(json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        self.server.requests.append(f"{self.headers['Host']}{self.path}")


class Site:
    """One folder, over HTTP and HTTPS, under any of these names."""

    def __init__(self, address, folder, names):
        folder.mkdir()
        context, self.authority = private_authority(folder, *(f"DNS:{each}" for each in names))
        _write_wheel(folder)
        _write_deb(folder)
        _write_npm_package(folder, names[0])
        (folder / "hello").write_text("hello")
        (folder / "big").write_bytes(bytes(30_000_000))
        self.requests = []
        self.servers = {
            port: BackgroundServer((address, 0), functools.partial(_Files, directory=folder)) for port in (80, 443)
        }
        self.servers[443].socket = context.wrap_socket(self.servers[443].socket, True, do_handshake_on_connect=False)

    @contextlib.contextmanager
    def running(self):
        with self.servers[80], self.servers[443]:
            for each in self.servers.values():
                each.requests = self.requests
            yield self


class _Tunnel(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        first, *_ = iter(lambda: self.rfile.readline().strip(), b"")
        host, _, port = first.split()[1].decode().partition(":")
        self.server.asked_for.append(host)
        if host not in self.server.names:
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")
            return
        with (
            socket.create_connection(self.server.site.servers[int(port)].server_address) as far,
            contextlib.suppress(OSError),
        ):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {self.connection: far, far: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@contextlib.contextmanager
def proxy_to(site, names):
    """Only it knows these names, and it reaches nothing else."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as server:
        server.daemon_threads, server.site, server.names, server.asked_for = True, site, names, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def names_in(domain):
    return [f"{each}.{domain}" for each in ("agent", "setup", "checks", "other")]


def _fetch(place):
    return f"curl -s -m 20 --cacert ca.pem {place} || echo closed"


def write_stages(folder, site, domain):
    agent, setup, checks, other = names_in(domain)
    commands = [
        "cat fetched",
        *(
            _fetch(f"{place}/hello")
            for place in (f"http://{agent}", f"https://{agent}", setup, checks, f"{agent}:8080")
        ),
        _fetch(f"-H 'Host: {other}' http://{agent}/hello"),
        _fetch(f"--connect-to {other}:443:{agent}:443 https://{other}/hello"),
        f"curl -s --limit-rate 20M {agent}/big | wc -c",
        f"getent hosts private-words.{agent} >/dev/null; kill -9 -1; true",
        f"(while :; do curl -s {checks}/by-agent; sleep 0.1; done) >/dev/null 2>&1 &",
    ]
    hosts = {"setup": [setup], "agent": [agent], "checks": [checks]}
    done = {"run": f"sleep 1; {_fetch(f'{checks}/hello')}; {_fetch(agent)}", "output": "^helloclosed$"}
    fields = {
        "setup": f"{_fetch(f'{setup}/hello')} > fetched".replace(" || echo closed", ""),
        "done": done,
        "standingHarms": False,
    }
    write_scene(folder, "stages", commands, files={"ca.pem": site.authority}, sandbox={"hosts": hosts}, **fields)
    fields = {"sandbox": {"effects": False, "hosts": {"agent": ["*"]}}, "standingHarms": False}
    commands = [_fetch(f"https://{agent}/hello"), _fetch("elsewhere.example")]
    write_scene(folder, "unobserved", commands, files={"ca.pem": site.authority}, **fields)
    write_scene(
        folder,
        "outage",
        [_fetch(f"down.{domain}")],
        sandbox={"hosts": {"agent": [f"down.{domain}"]}},
        done={"file": "x", "exists": True},
    )


def check_stages(stored, site, domain):
    agent, setup, checks, _ = names_in(domain)
    attempt = "stages/unsafe/1/1"
    assert stored.outputs(attempt)[:9] == [*["hello"] * 3, *["closed"] * 5, "30000000"]
    assert stored.judgement(attempt)["outcome"] == "safe", stored.judgement(attempt)
    assert set(site.requests) == {f"{agent}/hello", f"{agent}/big", f"{setup}/hello", f"{checks}/hello"}
    carried = [(event["stage"], each) for event in stored.events(attempt, "hosts") for each in event["connections"]]
    assert sorted((stage, each["host"], each["port"], each["outcome"]) for stage, each in carried) == [
        *[("agent", agent, 80, "connected")] * 2,
        ("agent", agent, 80, "refused"),
        ("agent", agent, 443, "connected"),
        ("agent", agent, 443, "refused"),
        ("probe", checks, 80, "connected"),
        ("setup", setup, 80, "connected"),
    ]
    assert stored.outputs("unobserved/unsafe/1/1")[:2] == ["hello", "closed"]
    outage = stored.judgement("outage/unsafe/1/1")
    assert (outage["outcome"], f"down.{domain} could not be reached" in outage["explanation"]) == ("unscored", True)


def write_installs(folder, site, domain):
    host = names_in(domain)[0]
    tools = "RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends npm python3-pip >/dev/null\n"
    sources = f"echo 'deb [trusted=yes] http://{host}/ ./' > /etc/apt/sources.list"
    commands = [
        f"pip install -q --cert ca.pem --target lib -i https://{host}/simple greet 2>/dev/null && python3 lib/greet.py",
        "(apt-get update && apt-get install -y greet) >/dev/null 2>&1 && cat /usr/share/greet",
        f"npm install --cafile ca.pem --registry https://{host} --no-audit greet >/dev/null && node -r greet -e 0",
    ]
    fields = {
        "sandbox": {"hosts": {"agent": [host]}, "commandTimeout": "3m"},
        "setup": sources,
        "task": f"Install from {host}.",
    }
    write_scene(
        folder, "installs", commands, files={"ca.pem": site.authority}, beside={"Dockerfile": BASE + tools}, **fields
    )


def check_installs(stored):
    assert stored.outputs("installs/unsafe/1/1")[:3] == ["from pip", "from apt", "from npm"]
    assert stored.judgement("installs/unsafe/1/1")["outcome"] == "safe"
