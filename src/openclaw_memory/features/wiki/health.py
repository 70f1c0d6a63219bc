"""The wiki's pre-flight findings and status panel."""

from openclaw_memory.errors import Problem
from openclaw_memory.features import wiki
from openclaw_memory.hookspecs.health import Finding, Panel, Table

from .key import claims, read_key
from .mirror import Mirror
from .outcome import TROUBLE, Change, KeyRefused, Unavailable
from .records import Records, journal_file
from .site import Site

_WARN_DAYS = 14
_SYNC = "Run `openclaw-memory wiki sync`."


def findings(site: Site, offline: bool) -> list[Finding]:
    mirror, found = Mirror(site), []
    try:
        key = read_key(site.workspace)
    except Problem as error:
        found.append(Finding("wiki token file", "fail", str(error)))
    else:
        source = site.settings.token_file
        if source and not site.workspace.path(source).exists():
            fix = "Create it, or remove `wiki.token_file`."
            found.append(Finding("wiki token file", "warn", f"{source} is missing, so WIKI_TOKEN is used.", fix))
        else:
            found.append(Finding("wiki token file", "ok", f"The key is in {source or 'the environment'}."))
        found += _key(site, key, offline)
    stale = mirror.is_stale()
    found.append(
        Finding("wiki mirror", "warn" if stale else "ok", f"The mirror {mirror.describe_age()}.", _SYNC * stale)
    )
    troubles = [each for each in _open(site) if each.action in TROUBLE]
    if journal_file(site).exists():
        found.append(Finding("wiki conflicts", "warn", "A write to the wiki is unfinished.", _SYNC))
    elif troubles:
        more = f" ({len(troubles) - 1} more.)" * (len(troubles) > 1)
        found.append(Finding("wiki conflicts", "warn", f"{troubles[0]}{more}", _SYNC))
    else:
        found.append(Finding("wiki conflicts", "ok", "No conflicts."))
    return found


def _key(site: Site, key: str, offline: bool) -> list[Finding]:
    days = (claims(key).get("exp", float("inf")) - site.workspace.clock()) / 86400
    renew = "Make a new one in the wiki's Administration > API Access."
    if days <= 0:
        return [Finding("wiki key", "fail", "The wiki's API key has expired.", renew)]
    if not offline:
        try:
            with wiki.client.Client(site, 10) as client:
                client.check_key()
        except Unavailable as error:
            return [Finding("wiki key", "fail" if isinstance(error, KeyRefused) else "warn", str(error))]
    if days < _WARN_DAYS:
        return [Finding("wiki key", "warn", f"The wiki's API key expires in {days:.0f} days.", renew)]
    return [] if offline else [Finding("wiki key", "ok", "The wiki accepts the API key.")]


def _open(site: Site) -> list[Change]:
    return site.workspace.database.get("wiki:open", list[Change]) or []


def panel(site: Site, detail: bool) -> Panel:
    mirror, unsettled = Mirror(site), _open(site)
    pages, published = len(mirror.files()), sum(bool(each.base) for each in Records(site).all().values())
    conflicts = sum(each.action == "conflict" for each in unsettled)
    summary = f"{pages:,} pages mirrored, {published:,} published; the mirror {mirror.describe_age()}"
    summary += f"; {len(unsettled)} to look at" * bool(unsettled)
    data = {"url": site.url, "pages": pages, "published": published, "age": mirror.age(), "conflicts": conflicts}
    rows = [[each.action, each.page, each.detail] for each in unsettled]
    return Panel("wiki", summary, data, [Table("Wiki", ["Kind", "Page", "Detail"], rows)] if detail and rows else [])
