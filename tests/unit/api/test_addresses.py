"""The rule is tried as a function. Whatever is dialled is a listener of the test's own, on loopback."""

import pytest

from evalop.api.addresses import AddressRule, OwnAddress
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.source import Source
from evalop.gateway.app import provider_session
from evalop.models.providers import Providers
from evalop.models.readiness import check
from evalop.sources.faults import BadSource
from evalop.sources.fetching import fetch
from evalop.sources.proxy import guarded_fetching
from tests.support.cases import write_case
from tests.support.model_server import KEY, ModelServer
from tests.support.proxy import Proxy
from tests.support.source_server import SourceServer, commit

RULE = AddressRule(own=[OwnAddress(host="10.96.0.1", what="ours"), OwnAddress(host="10.0.0.5", port=6443, what="ours")])


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1"),
        *("169.254.169.254", "169.254.170.23", "::ffff:a9fe:a9fe", "64:ff9b::a9fe:a9fe", "fe80::1%eth0"),
        *("fd00:ec2:0::254", "100.100.100.200", "168.63.129.16", "10.96.0.1", "::ffff:10.96.0.1", "10.0.0.5"),
    ],
)
def test_what_is_refused(host):
    assert RULE.objection(host, 6443)


@pytest.mark.parametrize("host", ["10.0.0.5", "10.96.0.2", "192.168.1.9", "fd12::1", "203.0.113.7"])
def test_a_model_server_in_the_cluster_or_outside_is_not(host):
    assert RULE.objection(host, 8000) is None


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("has_proxy", [False, True])
async def test_an_endpoint_is_judged_by_the_address_that_would_be_dialled(host, has_proxy, monkeypatch, tmp_path):
    with ModelServer() as models, Proxy("127.0.0.1", tmp_path, {"unused": ""}) as proxy:
        monkeypatch.setattr("evalop.models.providers.proxy_for", lambda _: proxy.url if has_proxy else None)
        async with provider_session(None if has_proxy else RULE.require) as session:
            endpoint = ModelEndpointSpec(url=models.url.replace("127.0.0.1", host))
            found = await check(Providers(session, RULE.require), endpoint, KEY)
    assert (found.reason, "which is a loopback address" in found.message) == ("WrongUrl", True)
    assert (models.headers, proxy.asked_for) == ([], set())


@pytest.fixture
def servers(tmp_path):
    """One that may be reached, and one that stands for a service of ours."""
    write_case(tmp_path / "served/suite", "first")
    commit(tmp_path / "served/suite")
    with SourceServer(tmp_path / "served") as allowed, SourceServer(tmp_path / "served") as ours:
        yield allowed, ours


def sparing(server):
    def guard(host, port):
        if port != server.server_address[1]:
            RULE.require(host, port)

    return guard


SOURCES = {
    "git": (lambda url: {"git": {"url": f"{url}/suite"}}, "/suite/info/refs", "?service=git-upload-pack"),
    "hub": (
        lambda url: {"huggingFace": {"dataset": "a/suite", "endpoint": url}},
        "/api/datasets/a/suite/revision/main",
        "",
    ),
    "url": (lambda url: {"url": f"{url}/cases.zip", "sha256": "0" * 64}, "/cases.zip", ""),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("is_redirected", [False, True])
def test_no_source_reaches_a_refused_address(servers, tmp_path, kind, is_redirected):
    (allowed, ours), (source, path, query) = servers, SOURCES[kind]
    allowed.answers[path] = 302, b"", {"Location": f"{ours.url}{path}{query}"}
    with pytest.raises(BadSource, match="which is a loopback address"), guarded_fetching(sparing(allowed), "it"):
        fetch(Source.model_validate(source((allowed if is_redirected else ours).url)), None, tmp_path / "scratch")
    assert ours.logins == []


@pytest.mark.parametrize("kind", ["git", "hub"])
def test_an_allowed_source_is_fetched_as_before(servers, tmp_path, kind):
    with guarded_fetching(sparing(servers[0]), "it"):
        folder, _ = fetch(Source.model_validate(SOURCES[kind][0](servers[0].url)), None, tmp_path / "scratch")
    assert (folder / "first/case.yaml").exists()
