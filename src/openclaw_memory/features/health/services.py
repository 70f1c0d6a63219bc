"""Whether each service in CORE.md answers, at the server that CORE.md gives for it."""

import asyncio
import ipaddress
import re
import socket
from concurrent.futures import Future
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.system import background, http
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses, parse_address
from openclaw_memory.text.words import fold

from . import mentions
from .local import EDIT_CORE

_PORTS = {"http": 80, "https": 443, "ssh": 22, "postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379}
_PLACE = r"(?P<host>\[[^\]]+\]|[^:/]+)(?::(?P<port>\d{1,5}))?(?:/\S*)?"  # db.example.com:5432/main


class Service(NamedTuple):
    fact: Fact
    host: str
    port: int | None
    url: str | None = None


def find_services(core: Core) -> list[Service]:
    """Each URL under Services, or for a fact that has none a bare `host[:port]` that starts its value or a cell."""
    found = []
    for fact in core.facts("services"):
        urls = [re.sub("//[^/]*@", "//", url.text) for url in literals.urls(fact.plain)]
        for url in urls:
            try:
                parts = urlsplit(url)
                port = parts.port or _PORTS.get(parts.scheme)
            except ValueError:
                found.append(Service(fact, url, None))  # reported as a name that does not resolve
                continue
            if parts.hostname:
                found.append(Service(fact, parts.hostname, port, url if parts.scheme in ("http", "https") else None))
        firsts = [] if urls else [word.rstrip(".,;") for cell in fact.plain.split(" | ") for word in cell.split()[:1]]
        for place in filter(None, (re.fullmatch(_PLACE, word) for word in firsts)):
            host = place["host"].strip("[]")
            if host.lower() == "localhost" or parse_address(host) or literals.is_host(host):
                found.append(Service(fact, host, int(place["port"]) if place["port"] else None))
                break
    return list(dict.fromkeys(found))


def check_services(core: Core, timeout: float) -> list[Finding]:
    async def all_of_them() -> list[Finding]:
        return await asyncio.gather(*(_check(core, service, timeout) for service in find_services(core)))

    return http.run(all_of_them())


def _addresses(text: str) -> set[str]:
    return {str(address) for address, _, _ in find_addresses(text)}


def _expected(core: Core, service: Service) -> dict[str, str]:
    """The addresses that CORE.md gives for a service, each with its server's name. Either may name the other."""
    servers = [fact for fact in core.facts("infrastructure") if _addresses(fact.value)]
    rest = literals.without_urls(service.fact.plain).replace(service.host, " ")
    given = dict.fromkeys(_addresses(rest), service.fact.key)
    chosen = mentions.named(rest, servers)
    if not given and not chosen:
        chosen = [
            server
            for server in servers
            if literals.holds(fold(f"{server.key} {server.value}"), fold(service.host))
            or service.fact in mentions.named(server.value, core.facts("services"))
        ]
    return given | {address: server.key for server in chosen for address in _addresses(server.value)}


async def _check(core: Core, service: Service, timeout: float) -> Finding:
    fact, host = service.fact, service.host
    place = service.url or (f"{host}:{service.port}" if service.port else host)
    name = f"service:{fact.key}:{place}"

    def failure(cause: str, fix: str) -> Finding:
        finding = Finding(name, "fail", f"{fact.key}: {cause}.", f"{fix}, or {EDIT_CORE}.")
        return mentions.excuse(core, finding, fact, host)

    try:
        addresses = await asyncio.wait_for(_resolve(host), timeout)
    except (OSError, UnicodeError) as error:
        return failure(f"the DNS name {host} does not resolve ({_cause(error, timeout)})", "Check its DNS record")
    expected = {} if _addresses(host) or host == "localhost" else _expected(core, service)
    if wrong := _astray(addresses, expected):  # and then it is not contacted: CORE.md does not name that address
        names = {address: each.key for each in core.facts("infrastructure") for address in _addresses(each.value)}
        actual = ", ".join(f"{address} ({names[address]})" if address in names else address for address in wrong)
        wanted = ", ".join(f"{address} ({server})" for address, server in expected.items())
        return failure(f"DNS resolves {host} to {actual}, but CORE.md gives {wanted}", "Change the DNS record")
    if service.port is None:
        return Finding(name, "ok", f"{fact.key}: {host} is {addresses[0]}; CORE.md gives no port to try.")
    try:
        answer = await asyncio.wait_for(
            _ask(service, [each for each in addresses if each in expected] or addresses), timeout
        )
    except aiohttp.ClientConnectorCertificateError as error:
        message = f"{fact.key}: {place} answers, with a certificate that is not trusted ({error.certificate_error})."
        return Finding(name, "warn", message, "Renew the certificate, or trust its issuer on this machine.")
    except (OSError, aiohttp.ClientError, ValueError, OverflowError) as error:
        return failure(f"{place} does not answer ({_cause(error, timeout)})", "Start the service")
    if answer >= 500:
        return failure(f"{place} answers with HTTP {answer}", "Repair the service")
    return Finding(name, "ok", f"{fact.key}: {place} answers.")


def _astray(addresses: list[str], expected: dict[str, str]) -> list[str]:
    """The resolved addresses that contradict CORE.md. An IPv6 record does not, when it gives only IPv4."""
    versions = {ipaddress.ip_address(address).version for address in expected}
    comparable = [address for address in addresses if ipaddress.ip_address(address).version in versions]
    return [address for address in comparable or addresses if expected and address not in expected]


def _cause(error: BaseException, timeout: float) -> str:
    return f"no reply in {timeout:g} s" if isinstance(error, TimeoutError) else " ".join(str(error).split())[:200]


async def _resolve(host: str) -> list[str]:
    """On a daemon thread, since a lookup cannot be cancelled and asyncio's own threads would hold up the exit."""
    result: Future[list[str]] = Future()
    result.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            result.set_result(list(dict.fromkeys(str(record[4][0]) for record in records)))
        except (OSError, UnicodeError) as error:
            result.set_exception(error)

    background.thread(look_up, daemon=True).start()
    return await asyncio.wrap_future(result)


class _Pinned(AbstractResolver):
    """Answers with the addresses that were just checked."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


async def _ask(service: Service, addresses: list[str]) -> int:
    """The HTTP status, or 0 for a port that accepts a connection. A redirect is an answer and is not followed."""
    if service.url is None:
        try:
            _, writer = await asyncio.open_connection(addresses[0], service.port)
        except OSError:
            if not addresses[1:]:
                raise
            return await _ask(service, addresses[1:])
        writer.close()
        return 0
    async with (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=_Pinned(addresses))) as session,
        session.get(service.url, **http.options(service.url, direct=True)) as response,
    ):
        return response.status
