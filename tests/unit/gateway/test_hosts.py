"""The way to an allowed host, from the runner's proxy through the real gateway to a server on loopback."""

import asyncio
import json
import socket
import ssl
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalop.api.addresses import AddressRule
from evalop.api.hosts import host_rules, within
from evalop.errors import Refused
from evalop.gateway import hosts
from evalop.records.run import Provisions
from evalop.runner.hosts.inspection import Inspection, WrongHost
from evalop.runner.hosts.proxy import HostProxy
from tests.support.gateway import running_gateway, token
from tests.support.model_server import KEY


@pytest.mark.parametrize(
    ("wanted", "allowed", "expected"),
    [
        ("a.test", ["*"], "a.test:80 a.test:443"),
        ("*:*", ["a.test:22", "*.b.test:443"], "a.test:22 *.b.test:443"),
        ("*.a.test", ["x.a.test:*", "a.test", "xa.test"], "x.a.test:80 x.a.test:443"),
        ("a.test:22", ["a.test", "*"], ""),
        ("a.test.evil.test", ["a.test", "*.a.test"], ""),
        ("*", [], ""),
    ],
)
def test_a_case_gets_as_much_as_is_allowed(wanted, allowed, expected):
    assert " ".join(map(str, within(wanted, allowed))) == expected


def hello_for(name):
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with pytest.raises(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


OWN = b"POST / HTTP/1.1\r\nHost: A.test:80\r\nContent-Length: 14\r\n\r\nHost: b.test\r\n"
OTHERS = [
    b"GET / HTTP/1.1\r\nHost: b.test\r\n\r\n",
    b"GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
    b"GET / HTTP/1.1\r\nHost: a.test\r\nHost: b.test\r\n\r\n",
    b"GET / HTTP/1.1\r\nHost: a.test@b.test\r\n\r\n",
    b"CONNECT b.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n",
    b"SSH-2.0-b.test\r\n\r\n",
]


def feed(stream, size, passed):
    inspect = Inspection("a.test", 80)
    for start in range(0, len(stream), size):
        passed += inspect(stream[start : start + size])
    return passed


@given(st.sampled_from([OWN * 3, hello_for("a.test") + b"rest"]), st.integers(1, 2000))
def test_what_names_its_own_host_passes_whole_however_it_is_split(stream, size):
    assert feed(stream, size, bytearray()) == stream


@given(
    st.sampled_from([*OTHERS, *(OWN + each for each in OTHERS), hello_for("b.test"), hello_for(None)]),
    st.integers(1, 300),
)
def test_no_request_names_another_host(stream, size):
    with pytest.raises(WrongHost):
        feed(stream, size, passed := bytearray())
    assert OWN.startswith(passed)


@pytest.mark.parametrize(
    ("address", "allowed", "is_cluster", "is_dialled"),
    [
        ("10.0.0.7", "*.test", True, True),
        ("10.0.0.7", "*", True, False),
        ("::ffff:10.0.0.7", "*", False, False),
        ("127.0.0.1", "a.test", False, True),
        ("127.0.0.1", "*.test", False, False),
        ("127.0.0.1", "a.test", True, False),
        ("fe80::1", "a.test", False, False),
    ],
)
async def test_the_vaguer_a_rule_the_less_it_reaches(monkeypatch, address, allowed, is_cluster, is_dialled):
    async def pretend(*place, **_):
        return place

    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (address, 80))])
    monkeypatch.setattr(asyncio, "open_connection", pretend)
    dialling = hosts.dial("a.test", 80, host_rules([allowed]), AddressRule().require if is_cluster else None)
    if is_dialled:
        assert await dialling == (address, 80)
    else:
        with pytest.raises(PermissionError):
            await dialling


@pytest.fixture
async def way(tmp_path):
    async def echo(reader, writer):
        writer.write(b"ready ")
        writer.write((await reader.read()).upper())
        writer.close()

    async with (
        await asyncio.start_server(echo, "127.0.0.1", 0) as server,
        running_gateway(tmp_path, provisions=Provisions(allowed_hosts=["127.0.0.1:*"])) as gateway,
    ):
        listener = socket.create_server(("127.0.0.1", 0))
        proxy, port = (
            await asyncio.to_thread(HostProxy, listener, gateway.connect()),
            server.sockets[0].getsockname()[1],
        )

        def talk(token, host, port, data=b"words"):
            with socket.create_connection(listener.getsockname(), 20) as connection:
                connection.sendall(f"{token} {host} {port}\n".encode() + data)
                connection.shutdown(socket.SHUT_WR)
                return connection.makefile("rb").read()

        yield SimpleNamespace(gateway=gateway, proxy=proxy, port=port, talk=lambda *it: asyncio.to_thread(talk, *it))
        proxy.allow(())


async def test_a_connection_is_carried_both_ways_and_recorded(way):
    key, data = way.proxy.allow(host_rules(["127.0.0.1:*"])), b"a" * 3_000_000
    assert await way.talk(key, "127.0.0.1", way.port, data) == b"ready " + data.upper()
    (carried,) = way.proxy.take_ended()
    assert (carried.outcome, carried.sent, carried.received) == ("connected", len(data), len(data) + 6)


async def test_the_proxy_takes_only_the_present_token_and_hosts(way):
    earlier, key = (way.proxy.allow(host_rules([f"127.0.0.1:{way.port}"])) for _ in range(2))
    assert [await way.talk(*it) for it in [(earlier, "127.0.0.1", way.port), (key, "127.0.0.1", 9)]] == [b"", b""]
    assert way.proxy.take_ended() == []


async def test_the_gateway_dials_only_what_is_allowed(way):
    assert await way.talk(way.proxy.allow(host_rules(["*:*"])), "localhost", way.port) == b""
    assert [each.words for each in way.proxy.take_ended()] == [
        f"localhost:{way.port}: failed, the administrator does not allow it"
    ]
    with pytest.raises(Refused, match="judge token"):
        await way.gateway.request("POST", f"/v1/hosts/127.0.0.1/{way.port}", bearer=token("judge"))


async def test_a_secret_becomes_a_variable_only_if_it_is_marked_for_that(tmp_path):
    variables = [{"name": "PLAIN", "value": ""}, {"name": "HIDDEN", "secretRef": {"name": "key", "key": "token"}}]
    async with running_gateway(tmp_path, spec={"variables": variables}) as gateway:
        with pytest.raises(Refused, match=r"annotate --overwrite secret key evalop\.dev/variable=HIDDEN"):
            await gateway.request("GET", "/v1/variables")
        gateway.secret["metadata"]["annotations"]["evalop.dev/variable"] = "HIDDEN"
        assert json.loads(await gateway.request("GET", "/v1/variables")) == {"PLAIN": "", "HIDDEN": KEY}
