"""Talking to Wiki.js 2. Calls block; the event loop has its own thread, so any caller may use them."""

import asyncio
import re
import threading
from collections.abc import Coroutine, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from gql import Client as Gql
from gql import GraphQLRequest
from gql.client import AsyncClientSession
from gql.transport.aiohttp import AIOHTTPTransport
from gql.transport.exceptions import TransportError, TransportQueryError
from graphql import parse

from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_count
from openclaw_memory.system import background, http

from . import queries
from .key import SECRET_LENGTH, read_key
from .outcome import KeyRefused, TimedOut, Unavailable
from .page import Page
from .site import Ref, Site
from .views import View

T = TypeVar("T")

BATCH = 50
FORBIDDEN = "Forbidden"
"""The whole message when the caller's group lacks a permission."""
_NOT_FOUND = 6003
_VIEW_FORBIDDEN = 6013
_WRITE_FORBIDDEN = (6009, 6010)
_BUSY_STATUSES = (429, 500, 502, 503, 504)
_DOWNLOADS_AT_ONCE = 16
_BATCHES_AT_ONCE = 4
_LONGEST_REASON = 200
_LONGEST_CAUSE = 160
_KEY_ERROR = re.compile(r"API (Key )?is |Unauthorized$")  # API Key is invalid or was revoked
_BATCH_FIELD = re.compile(r"v\d+")  # v0, v1
_UNOPENABLE_PATH = re.compile(r'[\x00-\x1f\x80-\x9f\\"|<>:*?.]|^$')  # the server would read it as another path
# The block from `title:` to `editor:` that the wiki puts at the top of an export
_EXPORT_HEADER = re.compile(
    r"(?:---|<!--)\ntitle: .*?\neditor: [^\n]*\n(?:dateCreated: [^\n]*\n)?(?:---|-->)\n\n", re.S
)
_NO_KEY = {"Authorization": ""}
_document = lru_cache(32)(parse)


class Answer(NamedTuple):
    data: Any
    errors: list[Any]

    def at(self, *names: str) -> Any:
        node = self.data
        for name in names:
            node = (node or {}).get(name)
        return node

    @property
    def reason(self) -> str:
        if not self.errors:
            return tr("no reason given")
        return str(self.errors[0].get("message"))[:_LONGEST_REASON].rstrip(".")


class Result(NamedTuple):
    """What a mutation reported. A failure may still have written."""

    succeeded: bool
    code: int
    message: str

    @property
    def is_forbidden(self) -> bool:
        return self.message == FORBIDDEN or self.code in _WRITE_FORBIDDEN


class Client:
    def __init__(self, site: Site, timeout: float | None = None) -> None:
        self.site = site.require()
        self.key = read_key(site.workspace)
        self.pages: dict[Ref, Page] = {}
        """The last listing."""
        self.duplicates: set[Ref] = set()
        self.writable: set[int] = set()
        """The ids of the pages that `contents` found the key may write, though it is not shown their dates."""
        self._read_only = False
        self._options = http.options(site.url)
        self._timeout = min(timeout or site.settings.timeout, site.settings.timeout)

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._transport = AIOHTTPTransport(
            f"{self.site.url}/graphql",
            headers={"Authorization": f"Bearer {self.key}"},
            ssl_close_timeout=1,
            json_serialize=lambda payload: msgspec.json.encode(payload).decode(),
        )
        self._session = AsyncClientSession(Gql(transport=self._transport, execute_timeout=None))
        self._run(self._transport.connect())
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._run(self._transport.close())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def ask(self, query: str, **variables: object) -> Answer:
        return self._execute(GraphQLRequest(_document(query), variable_values=variables), dict(self._options))

    def _execute(self, request: GraphQLRequest, options: dict[str, Any]) -> Answer:
        try:
            return Answer(self._run(self._session.execute(request, extra_args=options)), [])
        except TransportQueryError as error:
            errors = [entry if isinstance(entry, dict) else {"message": entry} for entry in error.errors or []]
            answer = Answer(error.data, [entry | {"message": self.hidden(entry.get("message"))} for entry in errors])
        if _KEY_ERROR.match(answer.reason):
            raise self._refused(answer.reason)
        return answer

    def check_key(self, query: str = queries.KEY) -> Answer:
        answer = self.ask(query)
        if not answer.at("users", "profile"):
            if answer.errors and not answer.data:
                raise self._failed(answer)
            raise self._refused(tr("it is mistyped or has expired"))
        return answer

    def refresh(self) -> dict[Ref, Page]:
        """List the wiki, with a key that is known to be live."""
        answer = self.check_key(queries.LIST)
        if (listed := answer.at("pages", "list")) is None:
            raise Unavailable(
                tr(
                    "The wiki lists no pages: {reason}. Check that the key's group has read:pages.",
                    reason=answer.reason,
                )
            )
        self.pages = {}
        self.duplicates = set()
        for page in sorted(map(_page, listed), key=lambda page: page.id):
            if self.pages.setdefault(page.ref, page) is not page:
                self.duplicates.add(page.ref)
        return self.pages

    def listed_to_guest(self) -> set[Ref] | None:
        """The pages whose paths are open to a visitor, whatever their tags and dates; None if they may not read."""
        answer = self._execute(GraphQLRequest(_document(queries.PLACES)), dict(self._options, headers=_NO_KEY))
        if (listed := answer.at("pages", "list")) is not None:
            return {Ref(page["locale"], page["path"]) for page in listed}
        if answer.reason != FORBIDDEN:
            raise self._failed(answer)
        return None

    def contents(self, pages: Sequence[Page]) -> Iterator[list[tuple[Page, Page | None]]]:
        """Batches of listed pages, each paired with itself and its content, or with None if the key cannot read it."""

        def fetch(batch: Sequence[Page]) -> list[tuple[Page, Page | None]]:
            got = {} if self._read_only else self._through_api(batch)
            rest = [page for page in batch if page.id not in got]
            texts = zip(rest, downloads.map(self._download, rest), strict=True)
            got |= {page.id: {"content": text} for page, text in texts if text is not None}
            return [
                (page, _page(msgspec.to_builtins(page) | got[page.id]) if page.id in got else None) for page in batch
            ]

        with background.pool(_DOWNLOADS_AT_ONCE) as downloads, background.pool(_BATCHES_AT_ONCE) as pool:
            yield from pool.map(fetch, _batches(pages))

    def _through_api(self, batch: Sequence[Page]) -> dict[int, dict[str, Any]]:
        """The fields of each page that the API gives this key, by id. Each query needs other rights, so try in turn."""
        got: dict[int, dict[str, Any]] = {}
        closed: set[int] = set()
        for query in ("dated", "single", "conflictLatest"):
            ids = [page.id for page in batch if page.id not in got]
            if query == "single":
                ids = [page_id for page_id in ids if page_id not in closed]
            if not ids:
                continue
            results, codes = self._batch(query, ids)
            got |= {page_id: fields for page_id, fields in zip(ids, results, strict=True) if fields}
            closed = {ids[at] for at, code in codes.items() if code == _VIEW_FORBIDDEN}
            if query == "conflictLatest":
                self.writable.update(got.keys() & ids)
                if not got and set(codes.values()) == {None}:
                    self._read_only = True  # a bare `Forbidden` is about the key, not about these pages
        return got

    def deleted(self, ids: Sequence[int]) -> set[int]:
        """Those that the wiki says do not exist. A page can also be missing from a list because it is hidden."""
        gone = set()
        for batch in _batches(ids):
            _, codes = self._batch("exists", batch)
            gone |= {batch[at] for at, code in codes.items() if code == _NOT_FOUND}
        return gone

    def search(self, words: Sequence[str]) -> list[list[Ref]]:
        results = self._batch("search", words)[0] if words else []
        return [[Ref(hit["locale"], hit["path"]) for hit in result["results"]] if result else [] for result in results]

    def read(self, listed: Page) -> Page:
        """All of a page that a key with write access can see."""
        answer = self.ask(queries.PAGE, id=listed.id)
        found = answer.at("pages", "single") or self.ask(queries.LATEST, id=listed.id).at("pages", "conflictLatest")
        if not found:
            raise Problem(
                tr(
                    "Cannot read {ref} for writing: {reason}. The key needs write:pages there.",
                    ref=listed.ref,
                    reason=answer.reason,
                )
            )
        return _page({"contentType": listed.content_type} | found)

    def inspect(self, listed: Page) -> tuple[Page, list[str]]:
        """The page as it is now, and what deleting it would or might destroy."""
        answer = self.ask(queries.INSPECT, id=listed.id, locale=listed.locale, path=listed.path)
        found = answer.at("pages", "single")
        history = answer.at("pages", "history", "total")
        comments = answer.at("comments", "list")
        page = _page(found) if found else self.read(listed)
        view = self.view(page)
        losses = []
        if comments:
            losses.append(tr("its comments ({number})", number=len(comments)))
        if comments is None:
            losses.append(tr("any comments, which the key may not check"))
        if view.has_external_comments:
            losses.append(tr("its thread in the wiki's external comments"))
        if not view.is_shown:
            losses.append(tr("any external comments, as the site did not show the page"))
        if history:
            losses.append(tr_count("its history ({count:,} version)", "its history ({count:,} versions)", history))
        if history is None:
            losses.append(tr("any history, which the key may not check"))
        if page.script_css or page.script_js:
            losses.append(tr("its scripts"))
        return page, losses

    def versions(self, page: Page) -> int | None:
        """How many entries the page's history has: each edit and each move adds one."""
        total: int | None = self.ask(queries.VERSIONS, id=page.id).at("pages", "history", "total")
        return total

    def replaced(self, read: Page) -> Page:
        """What the last update replaced: the page as it was `read`, unless its history shows a later state."""
        trail = self.ask(queries.NEWEST, id=read.id).at("pages", "history", "trail")
        if not trail or trail[0]["versionDate"] == read.updated_at:
            return read
        answer = self.ask(queries.VERSION, id=read.id, version=trail[0]["versionId"])
        if (version := answer.at("pages", "version")) is None:
            raise self._failed(answer)
        return _page(msgspec.to_builtins(read) | version)

    def has_locale(self, code: str) -> bool:
        if any(ref.locale == code for ref in self.pages):
            return True
        known = self.ask(queries.LOCALES).at("localization", "locales")
        return not known or any(locale["code"] == code and locale["isInstalled"] for locale in known)

    def mutate(self, name: str, page: Page) -> Result:
        """Send every field that we know: `update` resets what is left out, and fails halfway without `tags`."""
        known = msgspec.to_builtins(page)
        arguments = {field: known[field] for field in queries.ARGUMENTS[name] if known[field] is not None}
        answer = self.ask(queries.mutation(name), **arguments)
        if result := answer.at("pages", name, "responseResult"):
            return Result(
                result["succeeded"], result["errorCode"], self.hidden(result["message"])[-_LONGEST_REASON:].rstrip(".")
            )
        return Result(False, 0, answer.reason)

    def _batch(self, name: str, values: Sequence[object]) -> tuple[list[Any], dict[int, object]]:
        """The result for each value, and the wiki's error codes by the value's place."""
        answer = self.ask(queries.batch(name, len(values)), **{f"v{at}": value for at, value in enumerate(values)})
        if not answer.data:
            raise self._failed(answer)
        codes = {
            int(error["path"][0][1:]): error.get("extensions", {}).get("exception", {}).get("code")
            for error in answer.errors
            if _BATCH_FIELD.fullmatch(str((error.get("path") or [""])[0]))
        }
        fields = (answer.at(f"v{at}") or {} for at in range(len(values)))
        return [next(iter(field.values()), None) for field in fields], codes

    def _download(self, page: Page) -> str | None:
        """The export, which is all that a read-only key may use."""
        view = self.view(page, "d/")
        if view.status in _BUSY_STATUSES:
            raise Unavailable(
                tr(
                    "{url} answered {status} for {ref}. Try again later.",
                    url=self.site.url,
                    status=view.status,
                    ref=page.ref,
                )
            )
        header = _EXPORT_HEADER.match(view.text)
        if not view.is_shown or (not header and page.content_type in ("markdown", "html")):
            return None
        return view.text[header.end() :] if header else view.text

    def view(self, page: Page, kind: str = "", *, as_guest: bool = False) -> View:
        """The page on the site; with the kind `e/` its editor, and with `d/` its export."""
        if _UNOPENABLE_PATH.search(page.path):
            return View(0)

        async def get() -> View:
            assert self._transport.session is not None
            url = f"{self.site.url}/{kind}{quote(str(page.ref))}"
            headers = _NO_KEY if as_guest else None
            async with self._transport.session.get(url, headers=headers, **self._options) as got:
                return View(got.status, (await got.read()).decode(errors="replace"))

        return self._run(get())

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(asyncio.wait_for(call, self._timeout), self._loop).result()
        except TimeoutError:
            raise TimedOut(
                tr("{url} did not answer in {timeout:g} s; try again later.", url=self.site.url, timeout=self._timeout)
            ) from None
        except TransportQueryError:
            raise
        except (TransportError, aiohttp.ClientError) as error:
            said = " ".join(self.hidden(error).partition(", url=")[0].partition("<")[0].split())[:_LONGEST_CAUSE]
            cause = http.system_cause(error.__cause__ or error) or said
            raise Unavailable(
                tr(
                    "Cannot use {url}: {cause}. Check `wiki.url` and that the wiki is up.",
                    url=self.site.url,
                    cause=cause,
                )
            ) from None

    def _failed(self, answer: Answer) -> Unavailable:
        return Unavailable(tr("{url} failed: {reason}. Try again later.", url=self.site.url, reason=answer.reason))

    def _refused(self, reason: str) -> KeyRefused:
        return KeyRefused(
            tr(
                "The wiki refuses the API key: {reason}. Make a new one in its Administration > API Access.",
                reason=reason,
            )
        )

    def hidden(self, text: object) -> str:
        """Without the key. One as short as a word is no secret, and would be found inside other words."""
        return str(text).replace(self.key, "[key]") if len(self.key) >= SECRET_LENGTH else str(text)


def _batches(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[at : at + BATCH] for at in range(0, len(items), BATCH)]


def _page(fields: dict[str, Any]) -> Page:
    tags = [tag["tag"] if isinstance(tag, dict) else tag for tag in fields.get("tags") or [] if tag]
    given = {name: value for name, value in fields.items() if value is not None}
    return msgspec.convert(given | {"tags": sorted(tags)}, Page, strict=False)
