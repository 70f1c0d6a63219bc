"""The wiki's pre-flight findings and status panel."""

from openclaw_memory.errors import Problem
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs.health import Finding, Panel, Table
from openclaw_memory.language import tr, tr_count, tr_later

from .key import claims, read_key
from .mirror import Mirror
from .outcome import TROUBLE, Change, KeyRefused, Unavailable
from .records import Records, journal_file
from .site import Site

_WARN_DAYS = 14
_SYNC = tr_later("Run `openclaw-memory wiki sync`.")
_DAY_SECONDS = 86400
_KEY_CHECK_SECONDS = 10


def findings(site: Site, offline: bool) -> list[Finding]:
    try:
        key = read_key(site.workspace)
    except Problem as error:
        of_key = [Finding("wiki token file", "fail", str(error))]
    else:
        of_key = [_token_file(site), *_key(site, key, offline)]
    return [*of_key, _mirror(site), _conflicts(site)]


def _token_file(site: Site) -> Finding:
    name = "wiki token file"
    file = site.settings.token_file
    if not file:
        return Finding(name, "ok", tr("The key is in the environment."))
    if site.workspace.path(file).exists():
        return Finding(name, "ok", tr("The key is in {file}.", file=file))
    message = tr("{file} is missing, so WIKI_TOKEN is used.", file=file)
    return Finding(name, "warn", message, tr("Create it, or remove `wiki.token_file`."))


def _mirror(site: Site) -> Finding:
    mirror = Mirror(site)
    message = tr("The mirror {age}.", age=mirror.describe_age())
    if mirror.is_stale():
        return Finding("wiki mirror", "warn", message, tr(_SYNC))
    return Finding("wiki mirror", "ok", message)


def _conflicts(site: Site) -> Finding:
    name = "wiki conflicts"
    if journal_file(site).exists():
        return Finding(name, "warn", tr("A write to the wiki is unfinished."), tr(_SYNC))
    troubles = [change for change in _open(site) if change.action in TROUBLE]
    if not troubles:
        return Finding(name, "ok", tr("No conflicts."))
    first, *others = troubles
    message = tr("{first} ({number} more.)", first=first, number=len(others)) if others else str(first)
    return Finding(name, "warn", message, tr(_SYNC))


def _key(site: Site, key: str, offline: bool) -> list[Finding]:
    days = (claims(key).get("exp", float("inf")) - site.workspace.clock()) / _DAY_SECONDS
    renew = tr("Make a new one in the wiki's Administration > API Access.")
    if days <= 0:
        return [Finding("wiki key", "fail", tr("The wiki's API key has expired."), renew)]
    if not offline:
        try:
            with wiki.client.Client(site, _KEY_CHECK_SECONDS) as client:
                client.check_key()
        except Unavailable as error:
            return [Finding("wiki key", "fail" if isinstance(error, KeyRefused) else "warn", str(error))]
    if days < _WARN_DAYS:
        message = tr_count(
            "The wiki's API key expires in {count} day.", "The wiki's API key expires in {count} days.", round(days)
        )
        return [Finding("wiki key", "warn", message, renew)]
    return [] if offline else [Finding("wiki key", "ok", tr("The wiki accepts the API key."))]


def _open(site: Site) -> list[Change]:
    return site.workspace.database.get("wiki:open", list[Change]) or []


def panel(site: Site, detail: bool) -> Panel:
    mirror = Mirror(site)
    unsettled = _open(site)
    pages = len(mirror.files())
    published = len([record for record in Records(site).all().values() if record.base])
    conflicts = len([change for change in unsettled if change.action == "conflict"])
    summary = tr(
        "{pages:,} pages mirrored, {published:,} published; the mirror {age}",
        pages=pages,
        published=published,
        age=mirror.describe_age(),
    )
    if unsettled:
        summary += "; " + tr("{number} to look at", number=len(unsettled))
    data = {"url": site.url, "pages": pages, "published": published, "age": mirror.age(), "conflicts": conflicts}
    tables = []
    if detail and unsettled:
        rows = [[change.action_name, change.page, change.detail] for change in unsettled]
        tables.append(Table(tr("Wiki"), [tr("Kind"), tr("Page"), tr("Detail")], rows, topic="wrong"))
    return Panel("wiki", summary, data, tables)
