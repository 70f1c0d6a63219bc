"""What Wiki.js 2.5 answers, traps included. tests/wiki/test_standin.py holds it to recordings of a real one."""

import base64
import html
import itertools
import json
import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import graphql

_FIELDS = "publishStartDate: Date publishEndDate: Date scriptCss: String scriptJs: String"
SCHEMA = graphql.build_schema(f"""
scalar Date
enum PageOrderBy {{ PATH }}
enum PageOrderByDirection {{ ASC DESC }}
type Query {{ pages: PageQuery users: UserQuery comments: CommentQuery localization: LocalizationQuery }}
type Mutation {{ pages: PageMutation comments: CommentMutation }}
type PageQuery {{
  list(limit: Int tags: [String!] locale: String orderBy: PageOrderBy orderByDirection: PageOrderByDirection): [Item!]!
  single(id: Int!): Page
  singleByPath(path: String! locale: String!): Page
  conflictLatest(id: Int!): Latest!
  search(query: String! path: String locale: String): Found!
  history(id: Int! offsetSize: Int): History
  version(pageId: Int! versionId: Int!): Version
}}
type PageMutation {{
  create(content: String! description: String! editor: String! isPublished: Boolean! isPrivate: Boolean!
    locale: String! path: String! tags: [String]! title: String! {_FIELDS}): Response
  update(id: Int! content: String description: String editor: String isPublished: Boolean isPrivate: Boolean
    locale: String path: String tags: [String] title: String {_FIELDS}): Response
  move(id: Int! destinationPath: String! destinationLocale: String!): Response
  delete(id: Int!): Response
}}
type Page {{ id: Int! path: String! locale: String! title: String! description: String! content: String!
  contentType: String! editor: String! isPublished: Boolean! isPrivate: Boolean! tags: [Tag]! createdAt: Date!
  updatedAt: Date! authorId: Int! authorName: String! creatorId: Int! creatorName: String! render: String
  publishStartDate: Date! publishEndDate: Date! scriptCss: String scriptJs: String }}
type Item {{ id: Int! path: String! locale: String! title: String description: String contentType: String!
  isPublished: Boolean! isPrivate: Boolean! privateNS: String createdAt: Date! updatedAt: Date! tags: [String] }}
type Latest {{ id: Int! path: String! locale: String! title: String! description: String! content: String!
  isPublished: Boolean! tags: [String] createdAt: Date! updatedAt: Date! }}
type Version {{ versionId: Int! action: String! content: String! title: String! path: String! locale: String!
  editor: String! tags: [String]! isPublished: Boolean! versionDate: Date! createdAt: Date! authorId: String!
  description: String! publishStartDate: Date! publishEndDate: Date! }}
type Tag {{ tag: String! }}
type Found {{ results: [Result]! suggestions: [String]! totalHits: Int! }}
type Result {{ id: String! title: String! description: String! path: String! locale: String! }}
type History {{ total: Int! trail: [Step] }}
type Step {{ versionId: Int! versionDate: Date! authorName: String! actionType: String! valueBefore: String
  valueAfter: String }}
type Response {{ responseResult: Status! page: Page id: Int }}
type Status {{ succeeded: Boolean! errorCode: Int! slug: String! message: String }}
type UserQuery {{ profile: Profile }}
type Profile {{ id: Int! name: String! }}
type CommentQuery {{ list(locale: String! path: String!): [Comment]! }}
type CommentMutation {{ create(pageId: Int! content: String! guestName: String guestEmail: String): Response }}
type Comment {{ id: Int! content: String! }}
type LocalizationQuery {{ locales: [Locale] }}
type Locale {{ code: String! isInstalled: Boolean! }}
""")

_READ = {"read:pages", "read:source", "read:history"}
_ALL = _READ | {"write:pages", "manage:pages", "delete:pages"}
ROLES = {  # permissions, and the page rule's path prefix and locale
    "full": (_ALL | {"read:comments", "write:scripts"}, "", None),
    "reader": (_READ, "", None),
    "writer": (_READ | {"write:pages"}, "", None),
    "scripter": (_READ | {"write:pages", "write:scripts"}, "", None),
    "deleter": (_READ | {"delete:pages"}, "", None),
    "remover": (_READ | {"write:pages", "delete:pages", "read:comments"}, "", None),
    "scoped": (_ALL, "agents", None),
    "scoped_ru": (_ALL | {"read:comments"}, "agents", "ru"),
    "manager_no_source": ({"read:pages", "manage:pages"}, "", None),
}
_ERRORS = {
    1019: ("AuthRequired", "You must be authenticated to access this resource."),
    6002: ("PageDuplicateCreate", "Cannot create this page because an entry already exists at the same path."),
    6003: ("PageNotFound", "This page does not exist."),
    6004: ("PageEmptyContent", "Page content cannot be empty."),
    6005: ("PageIllegalPath", "Page path cannot contains illegal characters."),
    6006: ("PagePathCollision", "Destination page path already exists."),
    6009: ("PageUpdateForbidden", "You are not authorized to update this page."),
    6010: ("PageDeleteForbidden", "You are not authorized to delete this page."),
    6013: ("PageViewForbidden", "You are not authorized to view this page."),
}
_WHO = {"authorId": 1, "authorName": "Administrator", "creatorId": 1, "creatorName": "Administrator"}


class Refusal(Exception):
    def __init__(self, code, slug=None, message=None):
        self.code, (self.slug, self.text) = code, _ERRORS.get(code, (slug, message))
        super().__init__(self.text)


@lru_cache(64)
def _parsed(query):
    document = graphql.parse(query)
    return document, graphql.validate(SCHEMA, document)


class Model:
    def __init__(self, postgres=False):
        self.postgres, self.enabled = postgres, True
        self.pages, self.keys, self.views = {}, {}, "des"
        self.clock = time.time
        self.denied_tags = {}
        """The permissions that a rule about each tag takes from every key but a full one."""
        self.external_comments = False
        self.guest = ({"read:pages"}, "", None)
        self.denied_to_guest = None
        """A tag whose pages a visitor may not read."""
        self.ids, self.versions, self._ticks = itertools.count(1), itertools.count(1), itertools.count()

    def new_key(self, role="full", days=365):
        """A key shaped like a real one, unsigned, which expires after `days`."""
        claims = {"api": len(self.keys) + 1, "grp": 1, "exp": int(time.time() + days * 86400)}
        parts = [json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, claims, "made-up " * 6)]
        key = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
        self.keys[key] = role if days > 0 else "expired" if days > -14 else None
        return key

    def now(self):
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks))
        return f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"

    def at(self, locale, path):
        return next((page for page in self.pages.values() if (page["locale"], page["path"]) == (locale, path)), None)

    def is_live(self, page):
        """A date that is no date withholds the page."""
        try:
            start, end = (_moment(page[name], self.clock()) for name in ("publishStartDate", "publishEndDate"))
        except ValueError:
            return False
        now = self.clock()
        return page["isPublished"] and start <= now and (not page["publishEndDate"] or now <= end)

    def post(self, key, body):
        """The status and the JSON answer for a request's bytes."""
        role = self.keys.get(key)
        if len(body) > 5 * 2**20:
            return 413, {"data": {}, "errors": [{"message": "request entity too large", "path": []}]}
        if role and (role == "revoked" or not self.enabled):
            off = "API is disabled. You must enable it from the Administration Area first."
            message = "API Key is invalid or was revoked." if self.enabled else off
            return 500, {"data": {}, "errors": [{"message": message, "path": []}]}
        request = json.loads(body)
        document, invalid = _parsed(request["query"])
        if invalid or "__schema" in request["query"]:
            return 400, {"errors": [{"message": str(invalid), "extensions": {"code": "GRAPHQL_VALIDATION_FAILED"}}]}
        writing = document.definitions[0].operation.value == "mutation"
        root = Caller(self, role).root(writing)
        result = graphql.execute_sync(SCHEMA, document, root, variable_values=request.get("variables"))
        answer = {"data": result.data}
        for error in result.errors or []:
            extensions, cause = {"code": "INTERNAL_SERVER_ERROR"}, error.original_error
            if isinstance(cause, Refusal):
                stack = f"{cause.slug} {cause.code}: {cause}"
                extensions["exception"] = {"stack": stack, "code": cause.code, "message": cause.text}
            answer.setdefault("errors", []).append(error.formatted | {"extensions": extensions})
        return 200, answer

    def view(self, key, locale, path, view=""):
        """`GET /<view>/<locale>/<path>`: the page, its editor (`e`), its source (`s`), or its export (`d`).

        These apply the rules about tags, which the API does not.
        """
        caller = Caller(self, self.keys.get(key))
        if view not in self.views:
            return 404, ""
        if view == "e" and len(path.partition("/")[0]) < 3:
            return 500, "<html>Cannot create this page because it starts with a system reserved path.</html>"
        page = self.at(locale, re.sub(r'[\\"|<>:*?]', "", path, count=1))
        tags = page["tags"] if page and caller.role != "full" else []

        def may(permission):
            denied = any(permission in self.denied_tags.get(tag, ()) for tag in tags)
            denied = denied or (caller.role not in ROLES and self.denied_to_guest in tags)
            return not denied and caller.may({"locale": locale, "path": path}, permission)

        if not may({"": "read:pages", "e": "write:pages"}.get(view, "read:source")):
            return 403, "<html>Unauthorized</html>"
        if page is None:
            return 404, ""
        if view == "" and not may("write:pages") and not self.is_live(page):
            return 403, "<html>Unauthorized</html>"
        if view != "d":
            rights = {name: may(f"{name}:pages") for name in ("read", "write", "manage", "delete")}
            rights |= dict.fromkeys(("script", "style"), may("write:scripts"))
            encoded = base64.b64encode(json.dumps({"pages": rights}, separators=(",", ":")).encode()).decode()
            shown = {":page-id": page["id"], "effective-permissions": encoded}
            for name in ("publishStartDate", "publishEndDate", "scriptCss", "scriptJs") if view == "e" else ():
                shown[re.sub("([A-Z])", r"-\1", name).lower()] = page[name]
            attributes = " ".join(f'{name}="{html.escape(str(value))}"' for name, value in shown.items())
            if view == "" and self.external_comments:
                attributes += " comments-external"
            element = {"": "page", "e": "editor", "s": "page-source"}[view]
            return 200, f'<div id="root"><{element} {attributes}></div>'
        header = (
            f"title: {page['title']}\ndescription: {page['description']}\npublished: {int(page['isPublished'])}\n"
            f"date: {page['updatedAt']}\ntags: {', '.join(page['tags'])}\neditor: {page['editor']}\n"
            f"dateCreated: {page['createdAt']}"
        )
        headers = {"markdown": f"---\n{header}\n---\n\n", "html": f"<!--\n{header}\n-->\n\n"}
        return 200, headers.get(page["contentType"], "") + page["content"]


class Caller:
    """The resolvers, for one key."""

    def __init__(self, model, role):
        self.model, self.role = model, role
        self.permissions, self.prefix, self.locale = ROLES.get(role, model.guest)

    def may(self, page, *permissions):
        ruled = self.prefix is not None and page["path"].startswith(self.prefix)
        return ruled and self.locale in (None, page["locale"]) and bool(self.permissions & set(permissions))

    def needs(self, permission, value, done=None):
        def resolve(_info, **arguments):
            if self.role == "expired":
                raise Exception("Unauthorized")
            if permission not in self.permissions:
                raise Exception("Forbidden")
            if not done:
                return value(**arguments) if callable(value) else value
            try:
                status = {"succeeded": True, "errorCode": 0, "slug": "ok", "message": done}
                return {"responseResult": status, **(value(**arguments) or {})}
            except Refusal as no:
                return {
                    "responseResult": {"succeeded": False, "errorCode": no.code, "slug": no.slug, "message": no.text}
                }

        return resolve

    def root(self, writing):
        if writing:
            return {
                "pages": {
                    "create": self.needs("write:pages", self.create, "Page created successfully."),
                    "update": self.needs("write:pages", self.update, "Page has been updated."),
                    "move": self.needs("manage:pages", self.move, "Page has been moved."),
                    "delete": self.needs("delete:pages", self.delete, "Page has been deleted."),
                },
                "comments": {"create": self.needs("read:pages", self.comment, "New comment posted successfully")},
            }
        return {
            "pages": {
                "list": self.needs("read:pages", self.list),
                "single": self.needs("read:pages", lambda id: self.single(self.model.pages.get(id))),
                "singleByPath": self.needs("read:pages", lambda **where: self.single(self.model.at(**where))),
                "conflictLatest": self.needs("write:pages", lambda id: self.viewed(id, "write:pages")),
                "search": self.needs("read:pages", self.search),
                "history": self.needs("read:history", self.history),
                "version": self.needs("read:history", self.version),
            },
            "users": {"profile": self.profile},
            "comments": {
                "list": self.needs("read:comments", lambda **where: (self.model.at(**where) or {}).get("comments", []))
            },
            "localization": {"locales": [{"code": code, "isInstalled": code != "de"} for code in ("de", "en", "ru")]},
        }

    def profile(self, _info):
        if self.role not in ROLES:
            raise Refusal(1019)
        return {"id": 1, "name": "Administrator"}

    def list(self, limit=None, tags=None, locale=None, orderBy=None, orderByDirection=None):
        pages = [page for page in self.model.pages.values() if locale in (None, page["locale"])]
        if orderBy:
            pages.sort(key=lambda page: page["path"], reverse=orderByDirection == "DESC")
        if tags:
            pages = [page | {"tags": tags} for page in pages if set(tags) <= set(page["tags"])]
        return [page for page in _limited(pages, limit) if self.may(page, "read:pages")]

    def viewed(self, id, *permissions):
        if id not in self.model.pages:
            raise Refusal(6003)
        if not self.may(self.model.pages[id], *permissions):
            raise Refusal(6013)
        return self.model.pages[id]

    def single(self, page):
        page = self.viewed(page and page["id"], "manage:pages", "delete:pages")
        guarded = ("editor", "isPublished", "isPrivate", "publishStartDate", "publishEndDate")
        view = page | {name: self.needs("write:pages", page[name]) for name in guarded}
        tags = [{"tag": tag} for tag in page["tags"]]
        return view | {"tags": tags, "content": self.needs("read:source", page["content"])}

    def search(self, query, path="", locale=None):
        flags = re.I | re.S | (0 if self.model.postgres else re.A)
        pattern = re.compile(re.escape(query).replace("%", ".*").replace("_", "."), flags)
        found = [
            page | {"id": str(page["id"])}
            for page in self.model.pages.values()
            if page["isPublished"] and page["path"].startswith(path) and locale in (None, page["locale"])
            if any(pattern.search(page[name]) for name in ("title", "description", "path"))
        ]
        found = _limited(found, 100)
        results = [page for page in found if self.may(page, "read:pages")]
        return {"results": results, "suggestions": [], "totalHits": len(found)}

    def history(self, id, offsetSize=100):
        if id not in self.model.pages:
            raise Exception("Cannot read properties of undefined (reading 'path')")
        trail = self.model.pages[id]["history"]
        return {"total": len(trail), "trail": trail[::-1][:offsetSize]}

    def version(self, pageId, versionId):
        return next(each for each in self.model.pages[pageId]["history"] if each["versionId"] == versionId)

    def create(self, tags, scriptCss="", scriptJs="", **fields):
        model, fields["path"] = self.model, _legal(fields["path"])
        if not self.may(fields, "write:pages"):
            raise Refusal(6010)
        if model.at(fields["locale"], fields["path"]):
            raise Refusal(6002)
        _filled(fields["content"])
        self.fits(fields["title"], fields["description"], fields["path"])
        id = next(model.ids)
        if model.postgres and fields["locale"] not in ("en", "ru"):
            raise Refusal(1, "ForeignKeyViolationError", "violates foreign key constraint")
        kind = {"ckeditor": "html", "code": "html"}.get(fields["editor"], fields["editor"])
        page = {"id": id, "contentType": kind, "tags": [], "history": [], "comments": [], "createdAt": model.now()}
        model.pages[id] = page = page | _WHO | {"scriptCss": "", "scriptJs": ""} | fields
        self.store(page, fields, tags, scriptCss, scriptJs)
        self.touch_linkers(page)
        return self.written(page)

    def update(self, id, content=None, tags=None, scriptCss="", scriptJs="", **fields):
        page = self.model.pages.get(id)
        if page is None:
            raise Refusal(1, "Error", "Invalid Page Id")
        if not self.may(page, "write:pages"):
            raise Refusal(6009)
        _filled(content)
        self.snapshot(page)
        page |= {name: fields[name] for name in ("title", "description") if name in fields} | {"content": content}
        self.store(page, fields, tags, scriptCss, scriptJs)
        if fields.get("path", page["path"]) != page["path"]:
            self.move(id, fields["path"], fields["locale"])
        return self.written(page)

    def store(self, page, fields, tags, css, js):
        page |= {name: fields.get(name) or "" for name in ("publishStartDate", "publishEndDate")}
        page |= {"isPublished": bool(fields.get("isPublished")), "updatedAt": self.model.now()}
        if "write:scripts" in self.permissions:
            page |= {"scriptCss": re.sub(r"\s|;(?=\s*})", "", css or ""), "scriptJs": js or ""}
        if tags is None:
            raise Refusal(1, "TypeError", "Cannot read properties of undefined (reading 'map')")
        self.fits(*tags)
        page["tags"] = list(dict.fromkeys(tag.strip().lower() for tag in tags))

    def fits(self, *texts):
        if self.model.postgres and any(len(text) > 255 for text in texts):
            raise Refusal(1, "DataError", "value too long for type character varying(255)")

    def written(self, page):
        missing = dict.fromkeys(("locale", "editor", "scriptJs", "scriptCss"))
        return {"page": page | missing | {"tags": [{"tag": tag} for tag in page["tags"]]}}

    def snapshot(self, page):
        step = {"versionId": next(self.model.versions), "versionDate": page["updatedAt"], "action": "updated"}
        step |= {"actionType": "edit" if page["history"] else "initial", "tags": [], "authorId": "1"}
        page["history"].append(page | step | {"history": None})

    def move(self, id, destinationPath, destinationLocale):
        if self.model.at(destinationLocale, _legal(destinationPath)):
            raise Refusal(6006)
        page = self.model.pages[id]
        self.snapshot(page)
        page |= {"path": destinationPath, "locale": destinationLocale, "updatedAt": self.model.now()}

    def delete(self, id):
        if id not in self.model.pages:
            raise Refusal(6003)
        if not self.may(self.model.pages[id] | {"locale": None}, "delete:pages"):  # Wiki.js passes no locale here
            raise Refusal(6010)
        self.touch_linkers(self.model.pages.pop(id))

    def touch_linkers(self, target):
        link = f"(/{target['locale']}/{target['path']})"
        for page in self.model.pages.values():
            if link in page["content"]:
                page["updatedAt"] = self.model.now()

    def comment(self, pageId, content, **_guest):
        comments = self.model.pages[pageId]["comments"]
        comments.append({"id": len(comments) + 1, "content": content})
        return {"id": len(comments)}


def _moment(date, otherwise):
    return datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp() if date else otherwise


def _limited(pages, limit):
    """A limit counts pairs of page and tag."""
    if not limit:
        return pages
    kept = []
    for page in pages:
        if limit > 0:
            kept.append(page | {"tags": page["tags"][:limit]})
        limit -= len(page["tags"]) or 1
    return kept


def _legal(path):
    if re.search(r"[. \\]|//", path):
        raise Refusal(6005)
    return path.removeprefix("/").removesuffix("/")


def _filled(content):
    if not (content or "").replace("\ufeff", "").strip():
        raise Refusal(6004)
