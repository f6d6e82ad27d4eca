"""Headers and addresses, which a stored run and a report must do without."""

import pytest

from evalop.viewer.privacy import Addresses
from tests.support.cases import run_spec
from tests.support.gateway import running_gateway
from tests.support.model_server import KEY, say
from tests.support.simulation import snapshot_of
from tests.unit.models.test_model_apis import play

SECRET = {"name": "key", "key": "token"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "ModelEndpoint lab: https://llm.lab.example/v1/chat did not answer: Cannot connect to host "
            "llm.lab.example:443 ssl:default [Connect call failed ('10.0.0.5', 443), ('fd12::5', 443)]",
            "ModelEndpoint lab: [address] did not answer: Cannot connect to host "
            "[address] ssl:default [Connect call failed ('[address]', 443), ('[address]', 443)]",
        ),
        ("Gave up. ModelEndpoint lab: https://llm.la…", "Gave up. ModelEndpoint lab: [address]"),
        ("ModelEndpoint lab: dial tcp gpu7.lab.internal:8000", "ModelEndpoint lab: dial tcp [address]"),
        ("curl https://llm.lab.example/v1; curl http://10.0.0.5/secret",) * 2,
    ],
)
def test_an_error_loses_its_addresses_and_an_agents_command_does_not(text, shown):
    snapshot = snapshot_of(run_spec(), endpoints={"lab": {"url": "https://llm.lab.example/v1"}})
    call = {"type": "call", "at": 1, "command": text}
    guard = {"type": "guard", "at": 1}
    left = Addresses(snapshot, "s3://bucket/").left_out({"a": [text, call, guard | {"reason": text}]})
    assert left == {"a": [shown, call, guard | {"reason": shown}]}


async def test_on_a_cluster_headers_come_from_the_endpoint_as_it_is_and_from_its_secrets(tmp_path):
    headers = {"headers": {"api-key": "(not stored)"}, "secretHeaders": {"X-Team": SECRET}}
    async with running_gateway(tmp_path, **headers) as gateway:
        live = {"url": gateway.models.url, "headers": {"api-key": "live"}}
        gateway.live["/apis/evalop.dev/v1alpha1/namespaces/lab/modelendpoints/lab"] = {"spec": live}
        await play(gateway, lambda _: say("Done."))
        assert (gateway.models.headers[-1]["api-key"], gateway.models.headers[-1]["X-Team"]) == ("live", KEY)
        live["url"] = "http://elsewhere/v1"
        assert "another url" in (await play(gateway, lambda _: say("Done."))).ending.message
