"""Finds out whose a ServiceAccount's token is."""

import time
from typing import Protocol

import jwt

from evalop.access.protocol import USER_AUDIENCE
from evalop.service.kube import Kube, path

_KEYS_SECONDS = 60
_CLOCK_SKEW_SECONDS = 60
_LONGEST_LIFE_SECONDS = 3600


class Identities(Protocol):
    async def user_of(self, token: str) -> str | None:
        """None unless the token is valid, and meant for the gateway."""


class ReviewedIdentities:
    """Asks the API server, which takes a ClusterRole."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube

    async def user_of(self, token: str) -> str | None:
        review = {"spec": {"token": token, "audiences": [USER_AUDIENCE]}}
        status = (await self._kube.request("POST", path("tokenreviews"), review))["status"]
        is_valid = status.get("authenticated") and USER_AUDIENCE in status.get("audiences", [])
        return str(status["user"]["username"]) if is_valid else None


class SignedIdentities:
    """Checks the signature against the cluster's public keys, which every ServiceAccount may read."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._keys: tuple[float, jwt.PyJWKSet] | None = None

    async def _public_keys(self) -> jwt.PyJWKSet:
        if self._keys is None or time.monotonic() - self._keys[0] > _KEYS_SECONDS:
            published = await self._kube.request("GET", "/openid/v1/jwks", accept="application/jwk-set+json")
            self._keys = time.monotonic(), jwt.PyJWKSet.from_dict(published)
        return self._keys[1]

    async def user_of(self, token: str) -> str | None:
        keys = await self._public_keys()
        try:
            key = keys[jwt.get_unverified_header(token)["kid"]]
            claims = jwt.decode(
                token,
                key,
                [key.algorithm_name],
                {"require": ["exp", "iat", "sub"]},
                audience=USER_AUDIENCE,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except (jwt.PyJWTError, KeyError, UnicodeError):
            return None
        # Deleting the account would not end such a token, so its age must.
        return str(claims["sub"]) if time.time() - claims["iat"] <= _LONGEST_LIFE_SECONDS else None
