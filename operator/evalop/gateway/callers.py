"""Who is calling: a Job or the operator, by a signed grant, or a person, by a ServiceAccount's token."""

import time
from collections.abc import Collection

from aiohttp import web

from evalop.access.grants import BadToken, Grant
from evalop.access.protocol import USER_AUDIENCE
from evalop.gateway.identities import Identities
from evalop.gateway.lifetimes import Lifetimes


def _token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Bearer" or not token:
        raise web.HTTPUnauthorized(text="A bearer token is needed.")
    return token


class Callers:
    def __init__(
        self, signing_key: bytes, identities: Identities | None, lifetimes: Lifetimes, namespaces: Collection[str] = ()
    ) -> None:
        self._lifetimes = lifetimes
        self._signing_key = signing_key
        self._identities = identities
        self._namespaces = namespaces

    async def grant(self, request: web.Request, *kinds: str) -> Grant:
        try:
            grant = Grant.verify(_token(request), self._signing_key, time.time())
        except BadToken as error:
            raise web.HTTPUnauthorized(text=str(error)) from None
        if grant.kind not in kinds:
            raise web.HTTPForbidden(text=f"A {grant.kind} token may not do this.")
        if grant.kind != "operator" and await self._lifetimes.is_over(_token(request), grant):
            raise web.HTTPUnauthorized(text="The work that this token was for is over.")
        return grant

    def note_write(self, request: web.Request, grant: Grant, key: str) -> None:
        self._lifetimes.note_write(_token(request), grant, key)

    async def require_account(self, request: web.Request, namespace: str, account: str) -> None:
        """Whoever RBAC lets request this account's token may act on the namespace's data."""
        if self._identities is None:
            raise web.HTTPForbidden(text="This gateway serves one local run, and no person.")
        if (user := await self._identities.user_of(_token(request))) is None:
            raise web.HTTPUnauthorized(text=f"The token is not a valid one for the audience {USER_AUDIENCE}.")
        if user != f"system:serviceaccount:{namespace}:{account}":
            raise web.HTTPForbidden(text=f"This needs a token of the ServiceAccount {account} in {namespace}.")
        if self._namespaces and namespace not in self._namespaces:
            raise web.HTTPForbidden(
                text=f"This installation does not serve the namespace {namespace}. Add it to the chart's tenants."
            )
