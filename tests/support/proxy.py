"""A lab's proxy, which ends TLS under a private authority. Only it knows the hosts, and it reaches nothing else."""

import asyncio
import contextlib
import ssl
import threading
from urllib.parse import urlsplit

from tests.support.programs import command


def private_authority(folder, *alternative_names):
    """A server's context, and the certificate that vouches for it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ("-subj", "/CN=lab", "-addext", f"subjectAltName={','.join(alternative_names)}")
    command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", certificate, "-keyout", key, *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate.read_text()


async def _pump(reader, writer):
    with contextlib.closing(writer):
        while part := await reader.read(2**16):
            writer.write(part)
            await writer.drain()


class Proxy:
    def __init__(self, address, folder, servers):
        """`servers` has, for each host, the URL of the plain HTTP server behind it."""
        self._address, self._servers = address, {host: urlsplit(url) for host, url in servers.items()}
        self._context, self.authority = private_authority(folder, *(f"DNS:{host}" for host in servers))
        self.asked_for = set()

    async def _serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            target = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            self.asked_for.add(host := target.rpartition(":")[0])
            if server := self._servers.get(host):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(self._context)
                back_reader, back_writer = await asyncio.open_connection(server.hostname, server.port)
                await asyncio.gather(_pump(reader, back_writer), _pump(back_reader, writer), return_exceptions=True)

    async def _run(self, is_listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._serve, self._address, 0)
        self.url = f"http://{self._address}:{server.sockets[0].getsockname()[1]}"
        is_listening.set()
        await self._stopping.wait()
        server.close()

    def __enter__(self):
        is_listening = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._run(is_listening),), daemon=True)
        self._thread.start()
        assert is_listening.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
