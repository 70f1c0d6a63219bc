"""Every GraphQL document that we send."""

# A bad key is served as Guest, so the key is checked in the very request whose answer we rely on.
_KEY = "users { profile { id } }"
_META = "id locale path title description isPublished createdAt updatedAt"
_PAGE = (
    f"{_META} tags {{ tag }} content contentType editor isPrivate publishStartDate publishEndDate scriptCss scriptJs"
)
# No `page` is selected: some of its fields fail after a write that worked.
_RESULT = "{ responseResult { succeeded errorCode message } }"

KEY = f"{{ {_KEY} }}"
# Never pass `limit`: it counts pairs of page and tag.
LIST = f"{{ {_KEY} pages {{ list {{ {_META} tags contentType }} }} }}"
PLACES = "{ pages { list { locale path } } }"
PAGE = f"query($id: Int!) {{ pages {{ single(id: $id) {{ {_PAGE} }} }} }}"
LATEST = f"query($id: Int!) {{ pages {{ conflictLatest(id: $id) {{ {_META} tags content }} }} }}"
INSPECT = f"""query($id: Int!, $locale: String!, $path: String!) {{
  pages {{ single(id: $id) {{ {_PAGE} }} history(id: $id) {{ total }} }}
  comments {{ list(locale: $locale, path: $path) {{ id }} }} }}"""
VERSIONS = "query($id: Int!) { pages { history(id: $id) { total } } }"
NEWEST = "query($id: Int!) { pages { history(id: $id, offsetSize: 1) { trail { versionId versionDate } } } }"
VERSION = """query($id: Int!, $version: Int!) { pages { version(pageId: $id, versionId: $version) {
  content title description isPublished publishStartDate publishEndDate } } }"""
LOCALES = "{ localization { locales { code isInstalled } } }"

_SHARED = {"content": "String!", "title": "String!", "description": "String!", "tags": "[String]!"}
_SHARED |= {"isPublished": "Boolean!", "publishStartDate": "Date", "publishEndDate": "Date"}
_SHARED |= {"scriptCss": "String", "scriptJs": "String"}
ARGUMENTS = {
    "create": _SHARED | {"locale": "String!", "path": "String!", "editor": "String!", "isPrivate": "Boolean!"},
    "update": _SHARED | {"id": "Int!"},  # with a path or a locale it would also be a move
    "delete": {"id": "Int!"},
}


def mutation(name: str) -> str:
    declared = ", ".join(f"${argument}: {kind}" for argument, kind in ARGUMENTS[name].items())
    passed = ", ".join(f"{argument}: ${argument}" for argument in ARGUMENTS[name])
    return f"mutation({declared}) {{ pages {{ {name}({passed}) {_RESULT} }} }}"


BATCHES = {
    "dated": ("Int!", "single(id: $v) { content publishStartDate publishEndDate }"),  # the dates need write:pages
    "single": ("Int!", "single(id: $v) { content }"),
    "conflictLatest": ("Int!", "conflictLatest(id: $v) { content }"),
    "exists": ("Int!", "single(id: $v) { id }"),
    "search": ("String!", "search(query: $v) { results { locale path } }"),  # some engines' `id` is not the page's
}


def batch(name: str, count: int) -> str:
    """One field for the values `v0`, `v1`... Each has its own `pages`, which a failure of a non-null field nulls."""
    kind, field = BATCHES[name]
    declared = ", ".join(f"$v{at}: {kind}" for at in range(count))
    fields = " ".join(f"v{at}: pages {{ {field.replace('$v', f'$v{at}')} }}" for at in range(count))
    return f"query({declared}) {{ {fields} }}"
