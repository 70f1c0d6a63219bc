"""Keeping local files and their wiki pages in step."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory import hookspecs
from openclaw_memory.errors import Problem, describe
from openclaw_memory.language import tr
from openclaw_memory.system import files
from openclaw_memory.text import markdown

from .client import Client
from .mirror import Mirror
from .outcome import Action, Change, Refused, Unavailable
from .page import Page, Text, is_copy, parse, set_aside, with_body
from .plan import Step, decide, sent
from .records import Record, Records
from .screening import Screen
from .site import Ref, page_path
from .writer import MAX_BYTES, Moved, Writer

_LONGEST_TITLE = 255
_TITLE_WITHIN = 4000
"""Characters at the start of a text that are searched for its heading."""


class Item(Struct, frozen=True):
    """One page to publish: from a file, or generated."""

    last: Record
    generated: Text | None = None
    named: bool = False
    """Asked for by name, so it is created again even if it was deleted on the wiki."""
    recorded: bool = True
    """False for an edited mirror file and for an agent's edit, whose last state is not ours to keep."""


class Publisher:
    def __init__(self, client: Client, dry_run: bool = False, prune: bool = False, confirmed: bool = False) -> None:
        self.client = client
        self.site = client.site
        self.workspace = client.site.workspace
        self.dry_run = dry_run
        self.prune = prune
        self.confirmed = confirmed
        """Pruning may destroy comments, history and scripts."""
        self.records = Records(self.site)
        self.writer = Writer(client)
        self.mirror = Mirror(self.site)
        self.known = self.records.all()
        self.screen = Screen(client)
        self.changes: list[Change] = []
        self._fetched: dict[Ref, Page] = {}
        self._moved: dict[tuple[Ref, str | None], Record] = {}

    def follow_moves(self) -> None:
        """A page that was moved on the wiki stays its file's page."""
        places = {page.identity: ref for ref, page in self.client.pages.items()}
        for ref, record in list(self.known.items()):
            now = places.get(record.identity, ref)
            if now == ref or now in self.known:
                continue
            origin = record.origin or ref
            self.known[now] = replace(self.known.pop(ref), ref=now, origin=None if origin == now else origin)
            self.changes.append(Change("follow", str(now), tr("it was moved here from {ref} on the wiki", ref=ref)))
            if not self.dry_run:
                with self.records.database.transaction():
                    self.records.forget(ref)
                    self.records.save(self.known[now])
        self._moved = {(record.origin, record.file): record for record in self.known.values() if record.origin}

    def folders(self) -> list[Item]:
        """The files of `wiki.publish`, and those that were there last time."""
        places: dict[Path, Ref] = {}
        missing: dict[Ref, Item] = {}
        mirrored = self.mirror.files()
        for folder, target in self._mapped():
            present = [path for path in _markdown_files(folder) if path not in mirrored]
            for path in present:
                places.setdefault(path, _place(target, path.relative_to(folder)))
            absent = self._deleted_in(folder, target)
            if present:
                missing |= absent
            elif any(ref in self.client.pages for ref in absent) or not folder.is_dir():
                detail = tr("the folder is empty or missing, so nothing was deleted; check it and `wiki.publish`")
                self.changes.append(Change("warning", self._name(folder), detail))
        items = []
        claims = Counter(places.values())
        for path, ref in places.items():
            try:
                if claims[ref] > 1:
                    raise Refused(
                        tr("{name} and another file would both become this page; rename one.", name=self._name(path))
                    )
                items.append(Item(self._record(ref, self._name(path))))
            except Refused as error:
                self.changes.append(Change("refused", str(ref), str(error)))
        taken = {*claims, *(item.last.ref for item in items)}
        return items + [item for ref, item in missing.items() if ref not in taken]

    def _deleted_in(self, folder: Path, target: Ref) -> dict[Ref, Item]:
        """The pages that were published from a folder, and whose files are gone."""
        deleted = {}
        for ref, record in self.known.items():
            if not record.file:
                continue
            path = self.workspace.path(record.file)
            if not path.is_relative_to(folder) or os.path.lexists(path):
                continue
            if (record.origin or ref) == _place(target, path.relative_to(folder)):
                deleted[ref] = Item(record)
        return deleted

    def file(self, path: Path, to: str | None = None) -> Item:
        """One file, wherever it is."""
        name = self._name(path)
        if not path.is_file() or path.suffix.lower() not in (".md", ".markdown", ".txt"):
            raise Problem(tr("{path} is not a Markdown file; check the name.", path=path))
        if ref := self.mirror.files().get(path):
            if to:
                raise Problem(
                    tr(
                        "{name} is the mirror of {ref}; copy it elsewhere to publish it as another page.",
                        name=name,
                        ref=ref,
                    )
                )
            base = parse(self.mirror.written(ref))
            now = parse(files.read_text(path) or "")
            if any(base.header.get(key) != value for key, value in now.header.items() if key not in now.text.fields):
                raise Problem(
                    tr("{name}: of its header only title, description and tags can be sent; undo the rest.", name=name)
                )
            identity = str(self.mirror.rows()[ref].id)
            return Item(Record(ref, name, base.text, base.text.fields, identity=identity), recorded=False)
        places = [self.site.target(to)] if to else []
        places += [_place(at, path.relative_to(folder)) for folder, at in self._mapped() if path.is_relative_to(folder)]
        places += [ref for ref, record in self.known.items() if record.file == name]
        if path.is_relative_to(self.workspace.wiki_dir):
            places += self.site.readings(f"{self.site.url}/{page_path(path.relative_to(self.workspace.wiki_dir))}")
        elif path.is_relative_to(self.workspace.root):
            places.append(self.site.target(page_path(path.relative_to(self.workspace.root))))
        if not places:
            raise Problem(tr("{path} is outside the workspace; name its wiki path with --to.", path=path))
        return Item(self._record(places[0], name), named=True)

    def generated(self, ref: Ref, title: str, text: str) -> Item:
        return Item(self._record(ref, None), Text(parse(text).body, {"title": title}), named=True)

    def run(self, items: list[Item], progress: Callable[[str], object] = lambda _text: None) -> None:
        """One page's trouble stops no other, unless it leaves a write unfinished."""
        listed = [(self.client.pages.get(item.last.ref), item.last.stamp) for item in items]
        for batch in self.client.contents([page for page, stamp in listed if page and page.stamp != stamp]):
            self._fetched |= {page.ref: page for _, page in batch if page}
        for done, item in enumerate(items):
            progress(
                tr("Publishing {number:,} of {total:,}: {ref}", number=done + 1, total=len(items), ref=item.last.ref)
            )
            try:
                try:
                    self._step(item)
                except Moved:
                    self.client.refresh()
                    self._fetched.pop(item.last.ref, None)
                    stored = self.records.all().get(item.last.ref)  # a merge into the file may have moved it on
                    if stored and item.recorded and stored.file == item.last.file:
                        item = replace(item, last=stored)
                    self._step(item)
            except Unavailable:
                raise
            except (Problem, OSError) as error:
                if self.writer.file.exists() and not self.dry_run:
                    raise Unavailable(describe(error)) from error
                self._note("refused" if isinstance(error, Refused) else "failed", item, describe(error))

    def resolve(self, item: Item, keep_local: bool) -> None:
        """End a conflict by taking one side. The other stays as a saved version."""
        last = item.last
        page = self.remote(item.last.ref)
        content = None if last.file is None else files.read_exact(self.workspace.path(last.file))
        local = item.generated or parse(content or "").text
        if page is None or not (last.theirs or decide(local, _text(page), last).kind == "conflict"):
            raise Problem(tr("{ref} has no conflict; run `wiki sync`.", ref=last.ref))
        theirs = last.theirs or _text(page).body
        base = Text(theirs, last.base.fields if last.base else {})
        if not keep_local:
            base = Text(theirs if last.file else local.body, local.fields)
            if last.file and content is not None:
                if self.dry_run:
                    self._note("pull", item, last.file)
                    return
                self.records.keep(replace(page, content=content), "local side of a conflict")
                self._rewrite(self.workspace.path(last.file), content, theirs)
                self._note("pull", item, tr("{file}; `wiki restore --list` shows its earlier text", file=last.file))
        settled = replace(last, base=base, fields=page.fields, stamp="")
        self._save(item, settled)
        self.run([replace(item, last=settled)])

    def _step(self, item: Item) -> None:
        last = item.last
        path = self.workspace.path(last.file) if last.file else None
        content = files.read_exact(path, MAX_BYTES) if path else None
        document = None if content is None else parse(content)
        local = document.text if document else item.generated
        listed = self.client.pages.get(last.ref)
        if listed and listed.content_type != "markdown":
            raise Refused(
                tr(
                    "The page is {format}, and Markdown would spoil it; edit it on the wiki.",
                    format=listed.content_type,
                )
            )
        unchanged = listed is not None and listed.stamp == last.stamp
        if listed and last.base and last.identity != listed.identity:
            last = replace(last, identity=listed.identity)
            item = replace(item, last=last)
            self._save(item, last)
        if unchanged and local == last.base:
            return
        if unchanged and local is None and not self.prune:
            page = None
            step = Step("prune")
        else:
            page = self.remote(last.ref)
            step = decide(local, _text(page) if page else None, last)
        if step.kind == "left the wiki" and item.named and local:
            step = Step("create", local.body, sent(local, last.fields, last.base))
        if step.kind == "create":
            self._require_gone(last)
        if step.kind in ("create", "join") and local:
            self._join(item, step, page, local, content)
            if document and document.broken and local != last.base:
                self._note(
                    "warning",
                    item,
                    tr("{file} starts with front matter that is not YAML; it counts as text", file=last.file),
                )
        else:
            self._conflict_or_deletion(item, step, page, path)

    def _conflict_or_deletion(self, item: Item, step: Step, page: Page | None, path: Path | None) -> None:
        last = item.last
        if step.kind == "conflict" and page:
            self._keep_conflict(item, _text(page).body, path)
        elif step.kind == "bring back" and path and page:
            if not self.dry_run:
                self._rewrite(path, None, step.body)
            self._save(item, _in_step(last, Text(step.body), page))
            self._note(
                "pull", item, tr("{file} was deleted here but edited on the wiki, so it is back", file=last.file)
            )
        elif step.kind == "prune" and page and self.prune:
            lost = self.writer.delete(page, self.confirmed, self.dry_run)
            if lost:
                self._note("delete", item, tr("`wiki restore` can bring its text back, but not {lost}", lost=lost))
            else:
                self._note("delete", item, tr("`wiki restore` can bring its text back"))
        elif step.kind == "prune":
            self._note("warning", item, tr("{file} is gone; `wiki sync --prune` removes the page too", file=last.file))
        elif step.kind == "left the wiki":
            self._note(
                "warning", item, tr("it has left the wiki; delete {file}, or `wiki publish` it again", file=last.file)
            )
        elif not self.dry_run:
            self.records.forget(last.ref)

    def _keep_conflict(self, item: Item, theirs: str, path: Path | None) -> None:
        last = item.last
        copy = set_aside(path, theirs) if path and not self.dry_run else None
        self._save(item, replace(last, theirs=theirs, generated=item.generated, stamp=""))
        if last.file:
            clauses = [tr("{file} and the page differ", file=last.file)]
        else:
            clauses = [tr("the generated text and the page differ")]
        if copy:
            clauses.append(tr("the wiki's text is in {file}", file=self._name(copy)))
        clauses.append(tr("`wiki resolve {name} --keep local|wiki` ends that", name=last.file or last.ref))
        self._note("conflict", item, "; ".join(clauses))

    def _join(self, item: Item, step: Step, page: Page | None, local: Text, content: str | None) -> None:
        last = item.last
        path = self.workspace.path(last.file) if last.file else None
        theirs = page and _text(page).body
        sends = step.body != theirs or bool(step.fields)
        takes = bool(path) and step.body != local.body
        new = _written(page, last, step)
        if sends:
            self.screen.check(page, new, last.file or tr("The page"), content or local.body)
        if takes and path and page and theirs and not self.dry_run:
            self._rewrite(path, content, step.body)
            declared = last.base.fields if last.base else {}
            self._save(item, replace(last, base=Text(theirs, declared), stamp=""))
        after = Record(last.ref, last.file, Text(step.body, local.fields) if path else local, origin=last.origin)
        if sends:
            how = self.writer.write(page, new, after if item.recorded else None, self.dry_run)
            action: Action = "update" if page else "create"
            source = tr("from {file}", file=last.file) if last.file else tr("from generated text")
            self._note("merge" if takes else action, item, f"{source} {how}".strip())
        elif page:
            self._save(
                item, replace(after, fields=page.fields, stamp=page.stamp if path else "", identity=page.identity)
            )
            if takes:
                self._note("pull", item, tr("into {file}", file=last.file))
        if path and not self.dry_run:
            if last.theirs or not item.recorded:
                set_aside(path, None)
            if content and not item.recorded:
                self.mirror.accept(last.ref, with_body(content, step.body))

    def remote(self, ref: Ref) -> Page | None:
        listed = self.client.pages.get(ref)
        if listed is None:
            return None
        if listed.tags and not self.client.view(listed).is_shown:  # the API ignores rules about tags
            raise Refused(tr("The site does not show {ref} to this key; check the rules for the page's tags.", ref=ref))
        if ref not in self._fetched:
            self._fetched[ref] = self.client.read(listed)
        return self._fetched[ref]

    def _require_gone(self, last: Record) -> None:
        """A page that is not listed may have been moved out of the key's sight, and a new one would reopen it."""
        page_id = int(last.identity.partition(" ")[0] or 0)
        moved = next((page for page in self.client.pages.values() if page.id == page_id), None)
        if moved and moved.identity.startswith(last.identity):
            raise Refused(tr("The page was moved to {ref}; run `wiki sync`, and edit that page's file.", ref=moved.ref))
        if page_id and not moved and not self.client.deleted([page_id]):
            raise Refused(tr("The page still exists, but the key no longer sees it; move it back, or delete it."))

    def _rewrite(self, path: Path, content: str | None, body: str) -> None:
        if files.read_exact(path) != content:
            raise Moved(tr("{name} is being edited; try again.", name=self._name(path)))
        files.write_text(path, with_body(content or "", body))
        self.workspace.hooks.each(hookspecs.search.files_changed, self.workspace, paths=[path])

    def _record(self, ref: Ref, file: str | None) -> Record:
        last = self._moved.get((ref, file)) or self.known.get(ref, Record(ref, file))
        if last.file == file:
            return last
        other = self.workspace.path(last.file) if last.file and last.base else None
        if other and other.exists() and not (file and self.workspace.path(file).samefile(other)):
            raise Refused(tr("{ref} is published from {file}; choose another path.", ref=ref, file=last.file))
        return replace(last, file=file, stamp="", origin=None) if file and last.file else Record(ref, file)

    def _save(self, item: Item, record: Record) -> None:
        if item.recorded and not self.dry_run:
            self.records.save(record)

    def _mapped(self) -> list[tuple[Path, Ref]]:
        """The most specific folder first."""
        mapped = [(self.workspace.path(name), self.site.target(at)) for name, at in self.site.settings.publish.items()]
        return sorted(mapped, key=lambda pair: -len(pair[0].parts))

    def _name(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.workspace.root}/")

    def _note(self, action: Action, item: Item, detail: str) -> None:
        self.changes.append(Change(action, str(item.last.ref), detail))


def _written(page: Page | None, last: Record, step: Step) -> Page:
    """The page as a step would leave it."""
    if page:
        new = replace(page, content=with_body(page.content, step.body))
    else:
        title = _title(step.body) or (Path(last.file).stem if last.file else last.ref.path)
        new = Page(*last.ref, content=step.body, title=title[:_LONGEST_TITLE])
    fields = step.fields | {"tags": tuple(step.fields.get("tags", new.tags))}
    return replace(new, **fields)


def _in_step(last: Record, base: Text, page: Page) -> Record:
    return Record(last.ref, last.file, base, page.fields, page.stamp, identity=page.identity, origin=last.origin)


def _text(page: Page) -> Text:
    return Text(parse(page.content).body, page.fields)


def _place(target: Ref, relative: Path) -> Ref:
    return Ref(target.locale, f"{target.path}/{page_path(relative)}".lstrip("/"))


def _title(body: str) -> str | None:
    for opening, text in pairwise(markdown.parse(body[:_TITLE_WITHIN])):
        if opening.type == "heading_open" and opening.tag == "h1":
            return text.content
    return None


def _markdown_files(folder: Path) -> list[Path]:
    """Not hidden files, links, which could lead anywhere, or the copies that a conflict leaves."""
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(parent, name) for name in names if name.lower().endswith(".md") and not name.startswith(".")]
    return sorted(path for path in paths if not path.is_symlink() and path.is_file() and not is_copy(path))
