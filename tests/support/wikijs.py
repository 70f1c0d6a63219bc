"""A Wiki.js on loopback, in a thread: the stand-in, or a proxy to a real one. Either way it can misbehave.

with WikiJS() as wiki:
    wiki.configure(root)
    wiki.add("standards/backup", "Nightly.", title="Backup")
    wiki.revoke(wiki.key)
"""

import asyncio
import json
import re
import threading
import time
import urllib.error
import urllib.request

from aiohttp import web

from openclaw_memory.system import config
from tests.support.wikijs_model import Model

_VIEWS = ("/{view:[des]}/{locale}/{path:.*}", "/{locale}/{path:.*}")
_TYPES = {"isPublished": "Boolean!", "isPrivate": "Boolean!", "tags": "[String]!", "id": "Int!", "pageId": "Int!"}
_TYPES |= {"publishStartDate": "Date", "publishEndDate": "Date"}
_TYPES |= {"permissions": "[String]!", "pageRules": "[PageRuleInput]!", "providers": "[CommentProviderInput]"}
_KEPT = [
    "title",
    "description",
    "content",
    "isPublished",
    "publishStartDate",
    "publishEndDate",
    "scriptCss",
    "scriptJs",
]


class WikiJS:
    def __init__(self, upstream=None, key=None, latency=0.0, postgres=False):
        self.model, self.upstream, self.latency = Model(postgres), upstream and upstream.rstrip("/"), latency
        self.key = key or self.model.new_key()
        self._admin = key or self.model.new_key()
        self.requests = []
        """What clients asked: create, update, delete, probe, read, download or view."""
        self.trouble = lambda kind: None
        """Called before each request. It may answer: 500, timeout, guest, landed-500, landed-timeout, landed-failed."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=64 * 2**20)
        app.add_routes([web.post("/graphql", self._handle), *(web.get(url, self._handle) for url in _VIEWS)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def configure(self, root, key=None, **settings):
        """Point a workspace at this wiki, with the key in a Markdown file."""
        (root / "shared").mkdir(exist_ok=True)
        (root / "shared" / "WIKI_TOKENS.md").write_text(f"# Wiki tokens\n\n- Agents: `{key or self.key}`\n")
        settings = {"url": self.url, "token_file": "shared/WIKI_TOKENS.md"} | settings
        config.update_yaml(root / "openclaw-memory.yaml", {f"wiki.{name}": value for name, value in settings.items()})

    def revoke(self, key):
        self.model.keys[key] = "revoked"

    def fail(self, kind, how, times=1):
        """Spoil the next requests of one kind."""
        left, earlier = [how] * times, self.trouble
        self.trouble = lambda asked: left.pop() if asked == kind and left else earlier(asked)

    @property
    def writes(self):
        return [kind for kind in self.requests if kind in ("create", "update", "delete")]

    # What a person does on the wiki.

    def ask(self, query, **variables):
        answer = json.loads(self._send(self._admin, json.dumps({"query": query, "variables": variables}).encode())[1])
        assert "errors" not in answer, answer
        return answer["data"]

    def mutate(self, name, group="pages", /, **values):
        declared = " ".join(f"${each}: {_TYPES.get(each, 'String!')}" for each in values)
        passed = " ".join(f"{each}: ${each}" for each in values)
        query = (
            f"mutation({declared}) {{ {group} {{ {name}({passed}) {{ responseResult {{ succeeded message }} }} }} }}"
        )
        result = self.ask(query, **values)[group][name]["responseResult"]
        assert result["succeeded"], result

    def add(self, path, content, **fields):
        usual = {"title": path.rpartition("/")[2], "description": "", "editor": "markdown", "locale": "en", "tags": []}
        self.mutate("create", **usual | {"isPublished": True, "isPrivate": False} | fields, path=path, content=content)

    def listing(self, prefix=""):
        pages = self.ask("{ pages { list { id path locale } } }")["pages"]["list"]
        return [page for page in pages if page["path"].startswith(prefix)]

    def find(self, path, locale="en"):
        """The page as a dict, or None."""
        ids = [page["id"] for page in self.listing(path) if (page["path"], page["locale"]) == (path, locale)]
        if not ids:
            return None
        assert len(ids) == 1, f"{path} has {len(ids)} pages"
        query = f"query($id: Int!) {{ pages {{ single(id: $id) {{ id editor {' '.join(_KEPT)} tags {{ tag }} }} }} }}"
        page = self.ask(query, id=ids[0])["pages"]["single"]
        return page | {"tags": sorted(each["tag"] for each in page["tags"])}

    def edit(self, path, content=None, locale="en", **fields):
        page = self.find(path, locale) | fields | ({"content": content} if content else {})
        self.mutate("update", **{name: page[name] for name in ("id", "tags", *_KEPT) if page[name] is not None})

    def remove(self, path, locale="en"):
        self.mutate("delete", id=self.find(path, locale)["id"])

    def move(self, path, to):
        self.mutate("move", id=self.find(path)["id"], destinationPath=to, destinationLocale="en")

    def deny(self, tag, permissions=("read:pages", "read:source")):
        """Give every group but the administrators a rule about a tag, in place of any earlier one; None removes it."""
        self.model.denied_tags = {tag: permissions} if tag else {}
        for listed in self.ask("{ groups { list { id isSystem } } }")["groups"]["list"] if self.upstream else []:
            if listed["isSystem"]:
                continue
            fields = "id name redirectOnLogin permissions pageRules { id deny match roles path locales }"
            query = f"query($id: Int!) {{ groups {{ single(id: $id) {{ {fields} }} }} }}"
            group = self.ask(query, id=listed["id"])["groups"]["single"]
            rule = {"id": "test", "deny": True, "match": "TAG", "roles": permissions, "path": tag, "locales": []}
            rules = [kept for kept in group["pageRules"] if kept["id"] != "test"] + ([rule] if tag else [])
            self.mutate("update", "groups", **group | {"pageRules": rules})

    def limit_guest(self, prefix="", permissions=("read:pages",)):
        """Let visitors read only the paths that start so; with None, no path. With no arguments, all, as at first."""
        self.model.guest = (set(permissions), prefix, None)
        self.model.denied_to_guest = None
        if self.upstream:
            roles = ["read:pages", "read:assets", "read:comments"]
            rule = {"id": "guest", "deny": False, "match": "START", "roles": roles, "path": prefix, "locales": []}
            rights = {"permissions": roles if permissions else [], "pageRules": [] if prefix is None else [rule]}
            self.mutate("update", "groups", id=2, name="Guests", redirectOnLogin="/", **rights)

    def deny_guest(self, tag):
        """Keep the pages with one tag from visitors, until `limit_guest`."""
        self.model.denied_to_guest = tag
        if self.upstream:
            usual = {"roles": ["read:pages"], "locales": []}
            rules = [
                usual | {"id": "guest", "deny": False, "match": "START", "path": ""},
                usual | {"id": "test", "deny": True, "match": "TAG", "path": tag},
            ]
            rights = {"permissions": ["read:pages"], "pageRules": rules}
            self.mutate("update", "groups", id=2, name="Guests", redirectOnLogin="/", **rights)

    def use_external_comments(self, on):
        self.model.external_comments = on
        if self.upstream:
            states = {"default": not on, "disqus": on}
            providers = [{"key": key, "isEnabled": enabled, "config": []} for key, enabled in states.items()]
            self.mutate("updateProviders", "comments", providers=providers)

    def comment(self, path, text):
        guest = {"guestName": "Tester", "guestEmail": "tester@example.com"}
        time.sleep(15 if self.upstream else 0)  # a real wiki limits how often one may comment
        self.mutate("create", "comments", pageId=self.find(path)["id"], content=text, **guest)

    def _send(self, key, body, request=None):
        download = request is not None and request.method == "GET"
        if self.upstream and self.model.keys.get(key) != "revoked":
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            url = self.upstream + (request.raw_path if download else "/graphql")
            try:
                with urllib.request.urlopen(urllib.request.Request(url, body or None, headers), timeout=120) as reply:
                    return reply.status, reply.read()
            except urllib.error.HTTPError as error:
                return error.code, error.read()
        if download:
            status, text = self.model.view(key, **request.match_info)
            return status, text.encode()
        status, answer = self.model.post(key, body)
        return status, json.dumps(answer, ensure_ascii=False).encode()

    async def _handle(self, request):
        body = await request.read()
        kind = "download" if request.match_info.get("view") == "d" else "view"
        if body:
            asked = json.loads(body)
            write = re.match(r"\s*mutation[^{]*\{\s*pages\s*\{\s*(\w+)", asked["query"])
            kind = write[1] if write else "read"
            if kind == "create" and asked.get("variables", {}).get("content") == "":
                kind = "probe"
        self.requests.append(kind)
        await asyncio.sleep(self.latency)
        how = str(self.trouble(kind) or "")
        key = "" if how == "guest" else request.headers.get("Authorization", "").removeprefix("Bearer ")
        if how not in ("500", "timeout"):
            status, answer = self._send(key, body, request)
        if how.endswith("timeout"):
            await asyncio.sleep(3600)
        if how == "landed-failed" and kind in ("create", "update", "delete"):
            result = {"succeeded": False, "errorCode": 1, "slug": "Error", "message": "Failed to rebuild the tree"}
            return web.json_response({"data": {"pages": {kind: {"responseResult": result}}}})
        if how.endswith("500"):
            return web.Response(status=500, text="Internal Server Error")
        return web.Response(status=status, body=answer, content_type="application/json", charset="utf-8")
