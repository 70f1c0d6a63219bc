"""Whether each service in CORE.md answers, at the server that CORE.md gives for it."""

import asyncio
import ipaddress
import re
import socket
from concurrent.futures import Future
from http import HTTPStatus
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr
from openclaw_memory.system import background, http
from openclaw_memory.text import literals
from openclaw_memory.text.addresses import find_addresses, parse_address
from openclaw_memory.text.words import fold

from . import mentions

_PORTS = {"http": 80, "https": 443, "ssh": 22, "postgres": 5432, "postgresql": 5432, "mysql": 3306, "redis": 6379}
_PLACE = r"(?P<host>\[[^\]]+\]|[^:/]+)(?::(?P<port>\d{1,5}))?(?:/\S*)?"  # db.example.com:5432/main
_CREDENTIALS = "//[^/]*@"  # //ada:secret@ in https://ada:secret@git.example.test
_CAUSE_CHARS = 200


class Service(NamedTuple):
    fact: Fact
    host: str
    port: int | None
    url: str | None = None


def find_services(core: Core) -> list[Service]:
    """Each URL under Services, or for a fact that has none a bare `host[:port]` that starts its value or a cell."""
    services = []
    for fact in core.facts("services"):
        if urls := literals.urls(fact.plain):
            services += [_at_url(fact, re.sub(_CREDENTIALS, "//", url.text)) for url in urls]
        else:
            services.append(_at_bare_host(fact))
    return list(dict.fromkeys(filter(None, services)))


def _at_url(fact: Fact, url: str) -> Service | None:
    try:
        parts = urlsplit(url)
        port = parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        return Service(fact, url, None)  # reported as a name that does not resolve
    if not parts.hostname:
        return None
    is_http = parts.scheme in ("http", "https")
    return Service(fact, parts.hostname, port, url if is_http else None)


def _at_bare_host(fact: Fact) -> Service | None:
    for cell in fact.plain.split(" | "):
        first_word = next(iter(cell.split()), "").rstrip(".,;")
        place = re.fullmatch(_PLACE, first_word)
        if place is None:
            continue
        host = place["host"].strip("[]")
        if host.lower() == "localhost" or parse_address(host) or literals.is_host(host):
            return Service(fact, host, int(place["port"]) if place["port"] else None)
    return None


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
        chosen = [server for server in servers if _names_service(core, server, service)]
    return given | _server_names(chosen)


def _names_service(core: Core, server: Fact, service: Service) -> bool:
    holds_its_host = literals.holds(fold(f"{server.key} {server.value}"), fold(service.host))
    return holds_its_host or service.fact in mentions.named(server.value, core.facts("services"))


def _server_names(servers: list[Fact]) -> dict[str, str]:
    return {address: server.key for server in servers for address in _addresses(server.value)}


async def _check(core: Core, service: Service, timeout: float) -> Finding:
    host = service.host
    place = service.url or (f"{host}:{service.port}" if service.port else host)
    name = f"service:{service.fact.key}:{place}"

    def finding(level: Literal["ok", "warn", "fail"], message: str, fix: str = "") -> Finding:
        outcome = Finding(name, level, f"{service.fact.key}: {message}", fix)
        return mentions.excuse(core, outcome, service.fact, host) if level == "fail" else outcome

    try:
        addresses = await asyncio.wait_for(_resolve(host), timeout)
    except (OSError, UnicodeError) as error:
        message = tr("the DNS name {host} does not resolve ({cause}).", host=host, cause=_cause(error, timeout))
        fix = tr("Check its DNS record, or correct CORE.md and run `openclaw-memory core approve`.")
        return finding("fail", message, fix)

    needs_no_dns = _addresses(host) or host == "localhost"
    expected = {} if needs_no_dns else _expected(core, service)
    if wrong := _astray(addresses, expected):  # and then it is not contacted: CORE.md does not name that address
        actual = _listed(wrong, _server_names(core.facts("infrastructure")))
        wanted = _listed(list(expected), expected)
        message = tr(
            "DNS resolves {host} to {actual}, but CORE.md gives {wanted}.", host=host, actual=actual, wanted=wanted
        )
        fix = tr("Change the DNS record, or correct CORE.md and run `openclaw-memory core approve`.")
        return finding("fail", message, fix)
    if service.port is None:
        return finding("ok", tr("{host} is {address}; CORE.md gives no port to try.", host=host, address=addresses[0]))

    to_ask = [address for address in addresses if address in expected] or addresses
    try:
        status = await asyncio.wait_for(_ask(service, to_ask), timeout)
    except aiohttp.ClientConnectorCertificateError as error:
        message = tr(
            "{place} answers, with a certificate that is not trusted ({cause}).",
            place=place,
            cause=error.certificate_error,
        )
        return finding("warn", message, tr("Renew the certificate, or trust its issuer on this machine."))
    except (OSError, aiohttp.ClientError, ValueError, OverflowError) as error:
        message = tr("{place} does not answer ({cause}).", place=place, cause=_cause(error, timeout))
        fix = tr("Start the service, or correct CORE.md and run `openclaw-memory core approve`.")
        return finding("fail", message, fix)
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        message = tr("{place} answers with HTTP {status}.", place=place, status=status)
        fix = tr("Repair the service, or correct CORE.md and run `openclaw-memory core approve`.")
        return finding("fail", message, fix)
    return finding("ok", tr("{place} answers.", place=place))


def _listed(addresses: list[str], server_names: dict[str, str]) -> str:
    return ", ".join(
        f"{address} ({server_names[address]})" if address in server_names else address for address in addresses
    )


def _astray(addresses: list[str], expected: dict[str, str]) -> list[str]:
    """The resolved addresses that contradict CORE.md. An IPv6 record does not, when it gives only IPv4."""
    if not expected:
        return []
    versions = {ipaddress.ip_address(address).version for address in expected}
    comparable = [address for address in addresses if ipaddress.ip_address(address).version in versions]
    return [address for address in comparable or addresses if address not in expected]


def _cause(error: BaseException, timeout: float) -> str:
    if isinstance(error, TimeoutError):
        return tr("no reply in {seconds:g} s", seconds=timeout)
    return http.system_cause(error) or " ".join(str(error).split())[:_CAUSE_CHARS]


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
            if len(addresses) == 1:
                raise
            return await _ask(service, addresses[1:])
        writer.close()
        return 0
    async with (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(resolver=_Pinned(addresses))) as session,
        session.get(service.url, **http.options(service.url, direct=True)) as response,
    ):
        return response.status
