"""Keeps track of where the Kubernetes API and evalop's own services are, since Pods move."""

import asyncio
import contextlib
import itertools
import logging
import os
import socket
from collections.abc import Iterator, Sequence

from yarl import URL

from evalop.api.addresses import AddressRule, OwnAddress
from evalop.service.kube import Kube, KubeError

_REFRESH_SECONDS = 5
_API, _OWN = "the Kubernetes API", "one of evalop's own services"
_API_SERVERS = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
log = logging.getLogger(__name__)


class OwnAddresses:
    def __init__(self, kube: Kube, hosts: Sequence[str]) -> None:
        self._kube = kube
        self._hosts = dict.fromkeys([*hosts, socket.gethostname()], _OWN)
        self._hosts |= {host: _API for host in [os.environ.get("KUBERNETES_SERVICE_HOST")] if host}
        self._found: dict[str, list[OwnAddress]] = {}
        """By what was asked. An answer stands until there is a newer one."""
        self._failing: set[str] = set()
        self.rule = AddressRule()

    def require(self, host: str, port: int) -> None:
        self.rule.require(host, port)

    @contextlib.contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, KubeError) as error:
            if what not in self._failing:
                log.warning("The address of %s is not known, so endpoints may aim at it: %s", what, error)
            self._failing.add(what)
        else:
            self._failing.discard(what)

    async def _resolve(self, host: str, port: int | None, what: str) -> None:
        with self._noting(host):
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
            self._found[f"{host}:{port}"] = [OwnAddress(host=str(each[4][0]), port=port, what=what) for each in found]

    async def _find_api_servers(self) -> None:
        # Any client may ask a server for its own address. To list them all takes a ClusterRole.
        with self._noting("every API server"):
            for each in (await self._kube.request("GET", "/api")).get("serverAddressByClientCIDRs") or []:
                server = URL(f"https://{each['serverAddress']}")
                await self._resolve(server.host or "", server.port, _API)
            servers = await self._kube.request("GET", _API_SERVERS)
            self._found[_API_SERVERS] = [
                OwnAddress(host=host, port=port["port"], what=_API)
                for endpoint in servers.get("endpoints") or []
                for host in endpoint["addresses"]
                for port in servers.get("ports") or []
            ]

    async def refresh(self, *, asks_api: bool = True) -> None:
        await asyncio.gather(*(self._resolve(host, None, what) for host, what in self._hosts.items()))
        if asks_api:
            await self._find_api_servers()
        self.rule = AddressRule(own=[each for found in self._found.values() for each in found])

    async def refresh_forever(self) -> None:
        for count in itertools.count(1):
            await asyncio.sleep(_REFRESH_SECONDS)
            try:
                await self.refresh(asks_api=count % 12 == 0)
            except Exception:
                log.exception("The addresses of evalop's own services could not be looked up")
