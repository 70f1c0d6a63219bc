"""Writing one page so that no failure loses it: check, journal, write, read back."""

import re
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.episodic import log
from openclaw_memory.errors import Problem
from openclaw_memory.system import files, registry

from .client import Client, Result
from .outcome import Change, Refused, TimedOut, Unavailable
from .page import Page
from .records import Record, Records, journal_file
from .site import Ref, digest

MAX_BYTES = 5 * 2**20 - 4096
_MAY_WRITE = (6002, 6004)  # "exists" and "empty content" come after the permission check
_DONE = {"create": "Created", "recreate": "Updated", "update": "Updated", "delete": "Deleted"}
_RECREATE = "by delete + create"
_IN_PLACE = "in place"
_GAVE_WAY = "an edit was saved just before ours, so it was put back"
_INTERNAL_LINK = re.compile(r"""(?:\]\(\s*<?|\]: +<?(?=/)|\bhref=["'])(?![a-zA-Z][\w+.-]*:|//|<)([^\s)#?"'>]+)""")


class Moved(Problem):
    """The page is no longer what the plan was made from."""


class Journal(Struct, frozen=True):
    """A write that has begun. It is on disk from before the first request until the outcome is recorded."""

    wiki: str
    way: Literal["create", "recreate", "update", "delete"]
    old: Page | None
    new: Page
    record: Record | None
    """To be saved if the write lands."""
    at: float
    version: int = 0


class Writer:
    def __init__(self, client: Client) -> None:
        self.client, self.site, self.workspace = client, client.site, client.site.workspace
        self.records, self.file = Records(client.site), journal_file(client.site)

    def write(self, seen: Page | None, page: Page, record: Record | None, dry_run: bool = False) -> str:
        """Give the place of `seen` the text and fields of `page`, and say how. A page's other properties carry over."""
        self._validate(page)
        registry.folder().mkdir(parents=True, exist_ok=True)
        # The wiki has no conditional write, so the agents of one machine take turns.
        with files.lock(registry.folder() / f"wiki-{digest(self.site.url)}.lock"):
            return self._write(seen, page, record, dry_run)

    def _write(self, seen: Page | None, page: Page, record: Record | None, dry_run: bool) -> str:
        if page.ref in self.client.duplicates:
            raise _duplicate(page.ref)
        if seen is None:
            if not self.client.has_locale(page.locale):
                raise Problem(f"The wiki has no locale `{page.locale}`; set `wiki.locale` to one that is installed.")
            if not dry_run:
                if page.ref in self.client.refresh():
                    raise Moved(f"{page.ref} has just been created on the wiki; try again.")
                self._carry_out("create", None, page, record)
            return ""
        self._require(seen, "write")
        reason = self._reason_to_keep(seen)
        if not reason and not dry_run:
            probe = self.client.mutate("create", replace(page, content=""))
            if probe.code not in _MAY_WRITE:
                raise Problem(f"Cannot write {page.ref}: {probe.message}. Check that the key has write:pages there.")
        old, losses = (self.client.read(seen), []) if reason else self.client.inspect(seen)
        _unchanged(seen, old)
        if old.dates is None:
            reason = reason or "the key may not delete it"
            old = self._with_hidden_fields(old)
            _unchanged(seen, self.client.read(seen))
        if losses and not reason:
            reason = f"a delete would destroy {losses[0]}"
        new = replace(old, content=page.content, title=page.title, description=page.description, tags=page.tags)
        self._validate(new)
        if not dry_run:
            if not reason and not self._carry_out("recreate", old, new, record):
                reason = "the wiki did not delete it"
                _unchanged(seen, self.client.read(seen))
            if reason:
                self._carry_out("update", old, new, record)
        if reason == _IN_PLACE:
            return reason
        return f"in place, as {reason}" if reason else _RECREATE

    def delete(self, seen: Page, confirmed: bool, dry_run: bool) -> str:
        """Say what goes with the page. Unless that is nothing, or is `confirmed`, refuse."""
        self._require(seen, "delete")
        old, losses = self.client.inspect(seen)
        _unchanged(seen, old)
        lost = "; ".join(losses)
        if lost and not confirmed:
            raise Refused(f"Deleting it would destroy {lost}. `wiki sync --prune --yes` deletes it all the same.")
        if not dry_run:
            self._carry_out("delete", old, old, None)
        return lost

    def _require(self, page: Page, right: str) -> None:
        """The API would let us past a rule about one of the page's tags."""
        view = self.client.view(page) if page.tags else None
        if view and (not view.is_shown or view.may(right) is False):
            raise Refused(f"The site does not let this key {right} {page.ref}; check the rules for the page's tags.")

    def _reason_to_keep(self, page: Page) -> str | None:
        """Why a page must be updated in place, whatever a delete would destroy."""
        if self.site.settings.update == "in-place":
            return _IN_PLACE
        if not self.records.is_ours(page):
            return "we did not create it"
        if page.tags and not self.client.view(page, as_guest=True).is_shown:
            return "its tags may close it, and a new page gets them only after it is saved"
        return None

    def _with_hidden_fields(self, page: Page) -> Page:
        """Add the dates and scripts that the API hides from a write-only key and that an update would clear."""
        whole = self.client.view(page, "e/").with_hidden_fields(page)  # it does not open a path such as `hr/x`
        whole = whole or self.records.as_written(page, self.client.versions(page))
        if whole is None:
            raise Refused(
                f"An update would clear any publish dates and scripts of {page.ref}, which the key cannot read; "
                "give its group manage:pages."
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
            raise Problem(f"{self.file} is damaged; check the page that it names, then move it away.") from None
        if journal.wiki != self.site.url:
            raise Problem(
                f"A write to {journal.wiki} is unfinished; sync with that `wiki.url`, or move {self.file} away."
            )
        if dry_run:
            return [Change("recover", str(journal.new.ref), "an unfinished write comes first")]
        landed, _ = self._settle(journal)
        return [
            Change("recover", str(journal.new.ref), f"an unfinished write was {'finished' if landed else 'dropped'}")
        ]

    def _validate(self, page: Page) -> None:
        """All that Wiki.js or its database is known to reject, some of it only after writing."""
        links = _INTERNAL_LINK.findall(page.content)
        faults = {
            "it is empty": not page.content.replace(files.BOM, "").strip(),
            "its path is empty or holds a dot, a space, a backslash or `//`": re.search(
                r"[.\s\\]|//|^/|/$|^$", page.path
            ),
            "it holds a NUL character": "\0" in "".join((page.content, page.title, page.description, *page.tags)),
            "it is over the wiki's limit of 5 MiB": len(msgspec.json.encode(page)) > MAX_BYTES,
            "its title, description, path, a tag or an internal link is over 255 characters": any(
                len(text.encode("utf-16-le")) > 510
                for text in (page.title, page.description, page.path, *page.tags, *links)
            ),
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise Refused(f"The page cannot be written: {fault}. Correct that and try again.")

    def _carry_out(
        self, way: Literal["create", "recreate", "update", "delete"], old: Page | None, new: Page, record: Record | None
    ) -> bool:
        """Return False only when a delete + create got no further than a delete that did nothing."""
        version = self.records.keep(old, "deleted" if way == "delete" else "replaced") if old else 0
        journal = Journal(self.site.url, way, old, new, record, self.workspace.clock(), version)
        files.write_text(self.file, msgspec.json.encode(journal).decode())
        result = self._send("delete", old) if way == "recreate" and old else self._send(way, new)
        landed, failure = self._settle(journal)
        if new.ref in self.client.duplicates:
            raise _duplicate(new.ref)
        if failure == _GAVE_WAY:
            raise Moved(f"{new.ref} is being edited on the wiki; try again.")
        if not landed and result.is_forbidden and way != "recreate":
            right = "delete:pages" if way == "delete" else "write:pages"
            raise Problem(f"The wiki's key may not {way} {new.ref}; give its group {right}, with a page rule for it.")
        if not landed and (failure or way != "recreate"):
            raise Problem(f"The wiki did not {way} {new.ref}: {failure or result.message}. Try again.")
        return landed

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

    def _settle(self, journal: Journal) -> tuple[bool, str]:
        """Go by what the wiki holds, not by what it reported. Return whether the write landed, and any failure."""
        way, old, new, failure = journal.way, journal.old, journal.new, ""
        now = self._read_back(new.ref)
        if way == "recreate" and old and now is None:
            for page in (new, old):
                result = self._send("create", page)
                if now := self._read_back(new.ref):
                    break
                failure = failure or f"{result.message}; the old page was put back"
            else:
                raise Unavailable(
                    f"{new.ref} is off the wiki: {result.message}. It is saved, and the next sync puts it back."
                )
        survived = bool(now and old and now.id == old.id)
        if way == "delete":
            landed = not survived
        elif now is None or survived != (way == "update"):
            landed = False
        else:
            landed = now.content == new.content and not failure
            if way != "update" and now.content in (new.content, old and old.content):
                self.records.claim(now)
            if landed and survived and self._give_way(journal, now):
                landed = False
                failure = _GAVE_WAY
            elif landed:
                now = self._complete(journal, now)
                landed = not (survived and old and _shown(now) == _shown(old))
            elif not (old and now.content == old.content):
                failure = "someone else wrote it at the same moment"
        url, kept = self.site.link(new.ref), f"; the earlier text is version {journal.version}" * bool(old)
        if landed:
            how = {"recreate": f" {_RECREATE}", "update": " in place"}.get(way, "")
            page_id = f" (id {(now or new).id})"
            log.add(self.workspace, "sync", f"{_DONE[way]} wiki page {url}{page_id}{how}{kept}.", at=journal.at)
            if way == "delete":
                self.records.forget(new.ref)
            elif journal.record and now:
                stamp = now.stamp if journal.record.file else ""
                self.records.save(replace(journal.record, stamp=stamp, fields=now.fields, identity=now.identity))
            if now and now.dates is None and (versions := self.client.versions(now)) is not None:
                self.records.note_written(now, new, versions)
        elif failure:
            log.add(
                self.workspace, "sync", f"Writing wiki page {url} failed: {failure}{kept}.", "", "failed", at=journal.at
            )
        self.file.unlink()
        return landed, failure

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
            raise Unavailable(f"An edit of {now.ref} was overwritten: {result.message}. The next sync puts it back.")
        return True

    def _complete(self, journal: Journal, now: Page) -> Page:
        """The text is there. Send again the tags that a write which failed halfway left out."""
        old = journal.old
        new = journal.new
        if new.tags != now.tags and now.tags in ((), old and old.tags):
            self._send("update", replace(new, id=now.id))
            return self._read_back(now.ref) or now
        return now


def _shown(page: Page) -> tuple[object, ...]:
    return page.content, page.fields


def _versioned(page: Page) -> tuple[object, ...]:
    """What the wiki's history keeps of a page."""
    return page.content, page.title, page.description, page.is_published, page.dates or ("", "")


def _unchanged(seen: Page, now: Page) -> None:
    if (seen.ref, *_shown(seen)) != (now.ref, *_shown(now)):
        raise Moved(f"{seen.ref} is being edited on the wiki; try again.")


def _duplicate(ref: Ref) -> Problem:
    return Problem(f"Two wiki pages have the path {ref}; remove one in the wiki's Administration > Pages.")
