import time
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from evalop.access.protocol import USER_AUDIENCE
from evalop.gateway.identities import SignedIdentities

CLUSTERS_KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
USER = "system:serviceaccount:lab:evalop-runner"


async def user_of(token):
    async def published(*_, **__):
        key = jwt.algorithms.ECAlgorithm.to_jwk(CLUSTERS_KEY.public_key(), as_dict=True)
        return {"keys": [key | {"kid": "one", "alg": "ES256", "use": "sig"}]}

    return await SignedIdentities(SimpleNamespace(request=published)).user_of(token)


def token(key=CLUSTERS_KEY, algorithm="ES256", kid="one", age=0, life=3600, audience=USER_AUDIENCE):
    issued = int(time.time()) - age
    claims = {"sub": USER, "aud": [audience], "iat": issued, "exp": issued + life}
    return jwt.encode(claims, key, algorithm, {"kid": kid})


async def test_a_token_that_the_cluster_signed_for_the_gateway_names_its_account():
    assert await user_of(token()) == USER


@pytest.mark.parametrize(
    "flaw",
    [
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "k" * 32, "algorithm": "HS256"},
        {"kid": "two"},
        {"audience": "https://kubernetes.default.svc"},
        {"age": 900, "life": 600},
        {"age": 3700, "life": 10**6},
    ],
)
async def test_no_other_does(flaw):
    assert await user_of(token(**flaw)) is None


@pytest.mark.parametrize("text", ["", "a.b.c", "\udcff"])
async def test_nor_does_what_is_no_token(text):
    assert await user_of(text) is None
