"""The one HTTP client.

- A redirect is an answer and is never followed, so a key goes only to the address in the settings.
- The environment's proxy is used only for HTTPS to another network: a proxy can read plain HTTP, and cannot reach
  what is local.
- A call blocks, and works inside a running event loop too.
- An error names the host alone, since the rest of a URL may be a secret.
"""

import asyncio
import os
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from openclaw_memory.errors import Problem, os_cause
from openclaw_memory.language import tr
from openclaw_memory.text.addresses import parse_address

T = TypeVar("T")


class Unreachable(Problem):
    """No answer came. The message has no final stop, so that the caller can add the next step."""


class TimedOut(Unreachable):
    pass


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


def request(
    method: str, url: str, *, json: object = None, headers: Mapping[str, str] | None = None, timeout: float
) -> Response:
    async def send() -> Response:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout)) as session,
            session.request(method, url, json=json, headers=headers, **options(url)) as response,
        ):
            return Response(response.status, response.headers, await response.read())

    host = urlsplit(url).hostname
    try:
        return run(send())
    except TimeoutError:
        raise TimedOut(tr("{host} did not answer in {seconds:g} s", host=host, seconds=timeout)) from None
    except (aiohttp.ClientError, OSError) as error:
        cause = system_cause(error) or type(error).__name__  # never the error's own text, which may hold the URL
        raise Unreachable(tr("{host} did not answer ({cause})", host=host, cause=cause)) from None


def system_cause(error: BaseException) -> str | None:
    """The operating system's reason for a failed connection, such as "Connection refused", if it gave one."""
    number = getattr(error, "errno", None) or 0
    if number > 0 and not isinstance(error, aiohttp.ClientSSLError):  # TLS numbers its errors in its own way
        return os_cause(os.strerror(number))
    return None


def options(url: str, *, direct: bool = False) -> dict[str, Any]:
    """The rules for redirects and proxies, as arguments of an aiohttp request."""
    return {"allow_redirects": False, "proxy": None if direct else _proxy(url)}


def run(call: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine. It gets a thread, because the caller may have an event loop of its own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, call).result()


def _proxy(url: str) -> str | None:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme != "https" or _is_local(host):
        return None
    proxy = getproxies().get("https")
    if not proxy or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_local(host: str) -> bool:
    address = parse_address(host)
    if address is not None:
        return not address.is_global
    return "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))
