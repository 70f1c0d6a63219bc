"""Writing one page so that no failure loses it: check, journal, write, read back."""

import re
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr, tr_later
from openclaw_memory.system import files, registry

from .client import Client, Result
from .outcome import Change, Refused, TimedOut, Unavailable
from .page import Page
from .records import Record, Records, journal_file
from .site import Ref, digest

MAX_BYTES = 5 * 2**20 - 4096
_MAY_WRITE = (6002, 6004)  # "exists" and "empty content" come after the permission check
_LONGEST_FIELD = 255
"""In UTF-16 units, as JavaScript counts."""
Way = Literal["create", "recreate", "update", "delete"]
_DONE: dict[Way, str] = {
    "create": tr_later("Created wiki page {url} (id {id})"),
    "recreate": tr_later("Updated wiki page {url} (id {id}) by delete + create"),
    "update": tr_later("Updated wiki page {url} (id {id}) in place"),
    "delete": tr_later("Deleted wiki page {url} (id {id})"),
}
_NOT_DONE: dict[Way, str] = {
    "create": tr_later("The wiki did not create {ref}: {cause}. Try again."),
    "recreate": tr_later("The wiki did not recreate {ref}: {cause}. Try again."),
    "update": tr_later("The wiki did not update {ref}: {cause}. Try again."),
    "delete": tr_later("The wiki did not delete {ref}: {cause}. Try again."),
}
_FORBIDDEN: dict[Way, str] = {
    "create": tr_later("The wiki's key may not create {ref}; give its group write:pages, with a page rule for it."),
    "update": tr_later("The wiki's key may not update {ref}; give its group write:pages, with a page rule for it."),
    "delete": tr_later("The wiki's key may not delete {ref}; give its group delete:pages, with a page rule for it."),
}
_BAD_PATH = re.compile(r"[.\s\\]|//|^/|/$|^$")
# The target in `[a](/en/home)`, `[a]: /en/home` or `href="home"`, unless it names a scheme or a host
_INTERNAL_LINK = re.compile(r"""(?:\]\(\s*<?|\]: +<?(?=/)|\bhref=["'])(?![a-zA-Z][\w+.-]*:|//|<)([^\s)#?"'>]+)""")


class Moved(Problem):
    """The page is no longer what the plan was made from."""


class Journal(Struct, frozen=True):
    """A write that has begun. It is on disk from before the first request until the outcome is recorded."""

    wiki: str
    way: Way
    old: Page | None
    new: Page
    record: Record | None
    """To be saved if the write lands."""
    at: float
    version: int = 0


class _Outcome(Struct, frozen=True):
    landed: bool
    failure: str = ""
    """Why it did not, if more is known than the wiki's own report."""
    gave_way: bool = False
    """Someone else's edit came just before ours, and was put back."""


class Writer:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.site = client.site
        self.workspace = client.site.workspace
        self.records = Records(client.site)
        self.file = journal_file(client.site)

    def write(self, seen: Page | None, page: Page, record: Record | None, dry_run: bool = False) -> str:
        """Give the place of `seen` the text and fields of `page`, and say how. A page's other properties carry over."""
        _validate(page)
        registry.folder().mkdir(parents=True, exist_ok=True)
        # The wiki has no conditional write, so the agents of one machine take turns.
        with files.lock(registry.folder() / f"wiki-{digest(self.site.url)}.lock"):
            return self._write(seen, page, record, dry_run)

    def _write(self, seen: Page | None, page: Page, record: Record | None, dry_run: bool) -> str:
        if page.ref in self.client.duplicates:
            raise _duplicate(page.ref)
        if seen is None:
            if not self.client.has_locale(page.locale):
                raise Problem(
                    tr(
                        "The wiki has no locale `{locale}`; set `wiki.locale` to one that is installed.",
                        locale=page.locale,
                    )
                )
            if not dry_run:
                if page.ref in self.client.refresh():
                    raise Moved(tr("{ref} has just been created on the wiki; try again.", ref=page.ref))
                self._carry_out("create", None, page, record)
            return ""
        self._require(seen, "write")
        always_in_place = self.site.settings.update == "in-place"
        reason = None if always_in_place else self._reason_to_keep(seen)
        may_recreate = not always_in_place and not reason
        if may_recreate and not dry_run:
            probe = self.client.mutate("create", replace(page, content=""))
            if probe.code not in _MAY_WRITE:
                raise Problem(
                    tr(
                        "Cannot write {ref}: {message}. Check that the key has write:pages there.",
                        ref=page.ref,
                        message=probe.message,
                    )
                )
        old, losses = self.client.inspect(seen) if may_recreate else (self.client.read(seen), [])
        _unchanged(seen, old)
        if old.dates is None:
            reason = reason or tr("the key may not delete it")
            old = self._with_hidden_fields(old)
            _unchanged(seen, self.client.read(seen))
        if losses and not reason:
            reason = tr("a delete would destroy {loss}", loss=losses[0])
        new = replace(old, content=page.content, title=page.title, description=page.description, tags=page.tags)
        _validate(new)
        if may_recreate and not reason:
            if dry_run or self._carry_out("recreate", old, new, record):
                return tr("by delete + create")
            reason = tr("the wiki did not delete it")
            _unchanged(seen, self.client.read(seen))
        if not dry_run:
            self._carry_out("update", old, new, record)
        return tr("in place") if always_in_place else tr("in place, as {reason}", reason=reason)

    def delete(self, seen: Page, confirmed: bool, dry_run: bool) -> str:
        """Say what goes with the page. Unless that is nothing, or is `confirmed`, refuse."""
        self._require(seen, "delete")
        old, losses = self.client.inspect(seen)
        _unchanged(seen, old)
        lost = "; ".join(losses)
        if lost and not confirmed:
            raise Refused(
                tr("Deleting it would destroy {lost}. `wiki sync --prune --yes` deletes it all the same.", lost=lost)
            )
        if not dry_run:
            self._carry_out("delete", old, old, None)
        return lost

    def _require(self, page: Page, right: str) -> None:
        """The API would let us past a rule about one of the page's tags."""
        view = self.client.view(page) if page.tags else None
        if view and (not view.is_shown or view.may(right) is False):
            if right == "delete":
                raise Refused(
                    tr(
                        "The site does not let this key delete {ref}; check the rules for the page's tags.",
                        ref=page.ref,
                    )
                )
            raise Refused(
                tr("The site does not let this key write {ref}; check the rules for the page's tags.", ref=page.ref)
            )

    def _reason_to_keep(self, page: Page) -> str | None:
        """Why a page must be updated in place, whatever a delete would destroy."""
        if not self.records.is_ours(page):
            return tr("we did not create it")
        if page.tags and not self.client.view(page, as_guest=True).is_shown:
            return tr("its tags may close it, and a new page gets them only after it is saved")
        return None

    def _with_hidden_fields(self, page: Page) -> Page:
        """Add the dates and scripts that the API hides from a write-only key and that an update would clear."""
        whole = self.client.view(page, "e/").with_hidden_fields(page)  # it does not open a path such as `hr/x`
        whole = whole or self.records.as_written(page, self.client.versions(page))
        if whole is None:
            raise Refused(
                tr(
                    "An update would clear any publish dates and scripts of {ref}, which the key cannot read; give "
                    "its group manage:pages.",
                    ref=page.ref,
                )
            )
        return whole

    def recover(self, dry_run: bool = False) -> list[Change]:
        """Finish or roll back a write that an earlier run left open."""
        text = files.read_text(self.file)
        if text is None:
            return []
        try:
            journal = msgspec.json.decode(text, type=Journal)
        except msgspec.MsgspecError:
            raise Problem(
                tr("{file} is damaged; check the page that it names, then move it away.", file=self.file)
            ) from None
        if journal.wiki != self.site.url:
            raise Problem(
                tr(
                    "A write to {wiki} is unfinished; sync with that `wiki.url`, or move {file} away.",
                    wiki=journal.wiki,
                    file=self.file,
                )
            )
        if dry_run:
            return [Change("recover", str(journal.new.ref), tr("an unfinished write comes first"))]
        if self._settle(journal).landed:
            return [Change("recover", str(journal.new.ref), tr("an unfinished write was finished"))]
        return [Change("recover", str(journal.new.ref), tr("an unfinished write was dropped"))]

    def _carry_out(self, way: Way, old: Page | None, new: Page, record: Record | None) -> bool:
        """Return False only when a delete + create got no further than a delete that did nothing."""
        version = self.records.keep(old, "deleted" if way == "delete" else "replaced") if old else 0
        journal = Journal(self.site.url, way, old, new, record, self.workspace.clock(), version)
        files.write_text(self.file, msgspec.json.encode(journal).decode())
        result = self._send("delete", old) if way == "recreate" and old else self._send(way, new)
        outcome = self._settle(journal)
        if new.ref in self.client.duplicates:
            raise _duplicate(new.ref)
        if outcome.gave_way:
            raise Moved(tr("{ref} is being edited on the wiki; try again.", ref=new.ref))
        if outcome.landed:
            return True
        if way == "recreate" and not outcome.failure:
            return False
        if way != "recreate" and result.is_forbidden:
            raise Problem(tr(_FORBIDDEN[way], ref=new.ref))
        raise Problem(tr(_NOT_DONE[way], ref=new.ref, cause=outcome.failure or result.message))

    def _send(self, name: str, page: Page) -> Result:
        """After a timeout the write may still be running, so the journal stays for the next run to settle."""
        try:
            return self.client.mutate(name, page)
        except TimedOut:
            raise
        except Unavailable as error:
            return Result(False, 0, str(error).rstrip("."))

    def _read_back(self, ref: Ref) -> Page | None:
        listed = self.client.refresh().get(ref)
        return listed and self.client.read(listed)

    def _settle(self, journal: Journal) -> _Outcome:
        """End a write. Go by what the wiki holds, not by what it reported."""
        now = self._read_back(journal.new.ref)
        failure = ""
        if journal.way == "recreate" and journal.old and now is None:
            now, failure = self._create_again(journal.old, journal.new)
        outcome, now = self._judge(journal, now, failure)
        self._log(journal, outcome, now or journal.new)
        if outcome.landed:
            self._remember(journal, now)
        self.file.unlink()
        return outcome

    def _create_again(self, old: Page, new: Page) -> tuple[Page, str]:
        """After the delete, create the new page or else the old one. Return it, and why it is not the new one."""
        failure = ""
        for page in (new, old):
            result = self._send("create", page)
            if now := self._read_back(new.ref):
                return now, failure
            failure = failure or tr("{message}; the old page was put back", message=result.message)
        raise Unavailable(
            tr(
                "{ref} is off the wiki: {message}. It is saved, and the next sync puts it back.",
                ref=new.ref,
                message=result.message,
            )
        )

    def _judge(self, journal: Journal, now: Page | None, failure: str) -> tuple[_Outcome, Page | None]:
        """What came of a write, and the page as it is left."""
        old = journal.old
        new = journal.new
        is_update = journal.way == "update"
        survived = bool(now and old and now.id == old.id)
        if journal.way == "delete":
            return _Outcome(landed=not survived), now
        if now is None or survived != is_update:
            return _Outcome(False, failure), now
        has_new_text = now.content == new.content
        has_old_text = old is not None and now.content == old.content
        if not is_update and (has_new_text or has_old_text):
            self.records.claim(now)
        if failure or not has_new_text:
            if not has_old_text:
                failure = tr("someone else wrote it at the same moment")
            return _Outcome(False, failure), now
        if is_update and self._give_way(journal, now):
            return _Outcome(False, tr("an edit was saved just before ours, so it was put back"), gave_way=True), now
        now = self._complete(journal, now)
        changed_nothing = is_update and old is not None and _shown(now) == _shown(old)
        return _Outcome(landed=not changed_nothing), now

    def _log(self, journal: Journal, outcome: _Outcome, page: Page) -> None:
        url = self.site.link(journal.new.ref)
        if outcome.landed:
            event = tr(_DONE[journal.way], url=url, id=page.id)
        elif outcome.failure:
            event = tr("Writing wiki page {url} failed: {failure}", url=url, failure=outcome.failure)
        else:
            return
        if journal.old:
            event = tr("{event}; the earlier text is version {version}", event=event, version=journal.version)
        log.add(self.workspace, "sync", f"{event}.", "", "ok" if outcome.landed else "failed", at=journal.at)

    def _remember(self, journal: Journal, now: Page | None) -> None:
        if journal.way == "delete":
            self.records.forget(journal.new.ref)
        elif journal.record and now:
            stamp = now.stamp if journal.record.file else ""
            self.records.save(replace(journal.record, stamp=stamp, fields=now.fields, identity=now.identity))
        if now and now.dates is None:
            versions = self.client.versions(now)
            if versions is not None:
                self.records.note_written(now, journal.new, versions)

    def _give_way(self, journal: Journal, now: Page) -> bool:
        """Put back an edit that was saved between our last read and our update, so that the next plan merges it."""
        assert journal.old is not None
        theirs = self.client.replaced(journal.old)
        if _versioned(theirs) in (_versioned(journal.old), _versioned(journal.new)):
            return False
        self.records.keep(theirs, "replaced")
        result = self._send("update", theirs)
        after = self._read_back(now.ref)
        if after and after.updated_at == now.updated_at:
            raise Unavailable(
                tr(
                    "An edit of {ref} was overwritten: {message}. The next sync puts it back.",
                    ref=now.ref,
                    message=result.message,
                )
            )
        return True

    def _complete(self, journal: Journal, now: Page) -> Page:
        """The text is there. Send again the tags that a write which failed halfway left out."""
        old = journal.old
        new = journal.new
        if new.tags != now.tags and now.tags in ((), old and old.tags):
            self._send("update", replace(new, id=now.id))
            return self._read_back(now.ref) or now
        return now


def _validate(page: Page) -> None:
    if fault := _fault_of(page):
        raise Refused(tr("The page cannot be written: {fault}. Correct that and try again.", fault=fault))


def _fault_of(page: Page) -> str | None:
    """All that Wiki.js or its database is known to reject, some of it only after writing."""
    if not page.content.replace(files.BOM, "").strip():
        return tr("it is empty")
    if _BAD_PATH.search(page.path):
        return tr("its path is empty or holds a dot, a space, a backslash or `//`")
    if "\0" in "".join((page.content, page.title, page.description, *page.tags)):
        return tr("it holds a NUL character")
    if len(msgspec.json.encode(page)) > MAX_BYTES:
        return tr("it is over the wiki's limit of 5 MiB")
    short_fields = (page.title, page.description, page.path, *page.tags, *_INTERNAL_LINK.findall(page.content))
    if any(len(text.encode("utf-16-le")) > 2 * _LONGEST_FIELD for text in short_fields):
        return tr("its title, description, path, a tag or an internal link is over 255 characters")
    return None


def _shown(page: Page) -> tuple[object, ...]:
    return page.content, page.fields


def _versioned(page: Page) -> tuple[object, ...]:
    """What the wiki's history keeps of a page."""
    return page.content, page.title, page.description, page.is_published, page.dates or ("", "")


def _unchanged(seen: Page, now: Page) -> None:
    if (seen.ref, *_shown(seen)) != (now.ref, *_shown(now)):
        raise Moved(tr("{ref} is being edited on the wiki; try again.", ref=seen.ref))


def _duplicate(ref: Ref) -> Problem:
    return Problem(tr("Two wiki pages have the path {ref}; remove one in the wiki's Administration > Pages.", ref=ref))
