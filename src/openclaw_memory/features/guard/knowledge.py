"""Where each address came from, and so whether the agent may use it."""

import os
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal

from openclaw_memory import episodic
from openclaw_memory.core import proposals, retired
from openclaw_memory.core.approval import approved
from openclaw_memory.core.model import Core
from openclaw_memory.core.retired import Retired
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.language import tr
from openclaw_memory.session import Session
from openclaw_memory.system import background
from openclaw_memory.system.state import Key
from openclaw_memory.text.addresses import parse_address, pieces
from openclaw_memory.workspace import Workspace

from .claims import hosts_in
from .networks import given_by
from .notes import Notes, as_json
from .settings import settings_of

if TYPE_CHECKING:
    from openclaw_memory.text.phrases import Phrase

Origin = Literal["vouched", "shown"]
"""`vouched`: a person said it or a look-up found it. `shown`: any other tool result, which may be an echo."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS guard_seen (
    id INTEGER PRIMARY KEY AUTOINCREMENT, talk TEXT, origin TEXT, addresses TEXT, at REAL);
CREATE INDEX IF NOT EXISTS guard_seen_talk ON guard_seen (talk);
CREATE TABLE IF NOT EXISTS guard_invented (address TEXT PRIMARY KEY, last_seen INTEGER) WITHOUT ROWID
"""
_RESOLVERS = frozenset(
    """8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 1.1.1.2 1.1.1.3 1.0.0.2 1.0.0.3 9.9.9.9 9.9.9.10 149.112.112.112 208.67.222.222
    208.67.222.123 208.67.220.123 77.88.8.88 77.88.8.2 77.88.8.7 77.88.8.3 76.76.2.0 223.5.5.5 114.114.114.114
    208.67.220.220 77.88.8.8 77.88.8.1 94.140.14.14 94.140.15.15 4.2.2.1 4.2.2.2 2001:4860:4860::8888
    2001:4860:4860::8844 2606:4700:4700::1111 2606:4700:4700::1001 2620:fe::fe 2620:fe::9""".split()  # noqa: SIM905
)
_STOCK = {
    "Docker": ("172.17.0.1",),
    "Podman": ("10.88.0.1",),
    "libvirt": ("192.168.122.1",),
    "QEMU and VirtualBox": ("10.0.2.2", "10.0.2.3", "10.0.2.15", "192.168.56.1"),
    "Kubernetes and k3s": ("10.96.0.1", "10.96.0.10", "10.43.0.1", "10.43.0.10"),
    "Tailscale": ("100.100.100.100",),
}
_WELL_KNOWN = _RESOLVERS.union(*_STOCK.values())
_SECONDS_KEPT = 30 * 86400
_MAX_SORTED = 100
_MAX_LOOKED_UP_SINGLY = 8
_OWNERS = "owners"
"""In place of a conversation: what owners said about the machines in CORE.md outlives a reset."""


def is_harmless(text: str) -> bool:
    """Loopback, a netmask, a multicast group, a public resolver, a tool's stock address, or no address at all."""
    address = parse_address(text)
    if address is None or text in _WELL_KNOWN or address.is_loopback or address.is_multicast:
        return True
    return address.is_unspecified or text.startswith(("0.", "255."))


@lru_cache(maxsize=128)
def core_addresses(facts: Core) -> set[str]:
    return given_by("\n".join(section.text for section in facts.sections))


def allowed(workspace: Workspace) -> list[str]:
    return workspace.state.get("guard:allowed", list[str]) or []


def allow(workspace: Workspace, text: str, by: str, *, remove: bool = False) -> str:
    """Let the agent use an address, or take that back. Returns a line for the person."""
    address = parse_address(text.strip().strip("`[]"))
    if address is None:
        raise Problem(tr("`{text}` is not an IP address; give one such as 192.0.2.7.", text=text[:60]))
    with workspace.lock("allowed"):
        before = set(allowed(workspace))
        after = before - {str(address)} if remove else before | {str(address)}
        workspace.state.set("guard:allowed", sorted(after))
    if after != before:  # without the address, or the log would keep it known after a removal
        episodic.log.add(workspace, "change", tr("{person} changed the list of allowed addresses.", person=by))
    if not remove:
        return tr("The agent may now use {address}.", address=address)
    if after == before:
        return tr("{address} was not on the list.", address=address)
    return tr("{address} is no longer allowed.", address=address)


def prune(workspace: Workspace) -> None:
    oldest = workspace.clock() - _SECONDS_KEPT
    workspace.state.schema(_SCHEMA)
    workspace.state.sql("DELETE FROM guard_seen WHERE talk = ? AND at < ?", _OWNERS, oldest)
    query = "DELETE FROM guard_seen WHERE talk IN (SELECT talk FROM guard_seen GROUP BY talk HAVING max(at) < ?)"
    workspace.state.sql(query, oldest)


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    """The addresses and host names that conversations gave, or that the agent made up."""
    state = workspace.state
    state.schema(_SCHEMA)
    place = tr("an address that the guard knows")
    holding = []
    for row, listed in state.sql("SELECT id, addresses FROM guard_seen"):
        if not phrase.is_in(listed):
            continue
        words = listed.split()
        kept = [word for word in words if not phrase.is_in(word)]
        if kept != words:
            erase = partial(state.sql, "UPDATE guard_seen SET addresses = ? WHERE id = ?", f" {' '.join(kept)} ", row)
            holding.append(Holder(place, " ".join(set(words) - set(kept)), erase))
    for (address,) in state.sql("SELECT address FROM guard_invented"):
        if phrase.is_in(address):
            erase = partial(state.sql, "DELETE FROM guard_invented WHERE address = ?", address)
            holding.append(Holder(place, address, erase))
    return holding


def hidden(word: str) -> str:
    """How a word is stored that was given in confidence."""
    return f"#{zlib.crc32(word.encode()):08x}"


OTHERS = Key("guard:others' addresses", list[str])
"""Each a fact's key and an address that an owner gave beside it as something else's, `hidden`."""


class Backlog:
    """Large tool results, read in the background so that the hook returns. Questions wait for it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last: threading.Thread | None = None

    def add(self, work: Callable[[], object]) -> None:
        self._last = background.thread(partial(self._run, self._last, work))
        self._last.start()

    def wait(self) -> None:
        if last := self._last:
            last.join()

    close = wait

    def _run(self, earlier: threading.Thread | None, work: Callable[[], object]) -> None:
        if earlier:
            earlier.join()
        try:
            work()
        except Exception as error:
            fault = tr("The guard could not read addresses: {error}", error=describe(error))
            self._workspace.state.fault("once:guard:result", fault)


class Unsaved:
    """What this process could not store, as on a full disk or under a stuck lock."""

    def __init__(self, _workspace: Workspace) -> None:
        self.given: dict[tuple[str, Origin], set[str]] = {}
        """By session."""
        self.invented: set[str] = set()
        self.reminded: set[tuple[str, str]] = set()


def is_first_reminder(workspace: Workspace, session: Session, subject: str) -> bool:
    """True once in a conversation."""
    unsaved = workspace.service(Unsaved).reminded
    if (session.id, subject) in unsaved:
        return False
    key = f"guard:reminded:{subject}"
    try:
        if workspace.state.get(key, bool, session.id):
            return False
        workspace.state.set(key, True, session.id)
    except StateUnavailable:
        unsaved.add((session.id, subject))
    return True


class Knowledge:
    """What one conversation knows, for the length of one call. With no database, it knows less and never more."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace = workspace
        self._session = session
        self._state = workspace.state
        self._unsaved = workspace.service(Unsaved)
        self._unknown: dict[str, bool] = {}

    @cached_property
    def core(self) -> Core:
        return approved(self._workspace)

    @cached_property
    def allowed(self) -> set[str]:
        addresses = {str(parse_address(text)) for text in settings_of(self._workspace).allow}
        with suppress(StateUnavailable):
            addresses.update(allowed(self._workspace))
        return addresses

    @cached_property
    def proposed(self) -> dict[str, set[str]]:
        """By a fact's key, the addresses and hosts that an owner's word gives it while the change waits."""
        by_key: dict[str, set[str]] = {}
        with suppress(Problem):  # the prompt hook reports a damaged file
            for proposal in proposals.waiting(self._workspace):
                if proposal.confirmed:
                    by_key.setdefault(proposal.name, set()).update(given_by(proposal.new), hosts_in(proposal.new))
        return by_key

    @cached_property
    def former(self) -> list[Retired]:
        return retired.values(self._workspace)

    @property
    def has_begun(self) -> bool:
        """Whether any hook has seen this conversation."""
        return self._state.get("guard:talk", str, self._session.id) is not None

    @cached_property
    def talk(self) -> str:
        """Names the conversation until its reset. A subagent is part of its parent's."""
        session = self._session
        parent = session.parent
        talk = None
        with suppress(StateUnavailable):
            self._state.schema(_SCHEMA)
            talk = self._state.get("guard:talk", str, session.id)
        if talk is None:
            if session.kind == "subagent" and parent:
                talk = Knowledge(self._workspace, Session(parent) if isinstance(parent, str) else parent).talk
            talk = talk or os.urandom(8).hex()
            with suppress(StateUnavailable):
                self._state.set("guard:talk", talk, session.id)
        return talk

    def learn(self, origin: Origin, words: set[str]) -> None:
        try:
            self._store(self.talk, origin, words)
        except StateUnavailable:
            self._unsaved.given.setdefault((self._session.id, origin), set()).update(words)
            raise

    def learn_from_owner(self, words: set[str]) -> None:
        self._store(_OWNERS, "vouched", words)

    def learn_assigned(self, addresses: set[str]) -> None:
        """The agent gave these out, so they are real from now on, whatever it did with them before."""
        if addresses:
            self._unknown |= dict.fromkeys(addresses, False)
            self._unmark(addresses)
            with suppress(StateUnavailable):
                self.learn("shown", addresses)

    def _store(self, talk: str, origin: Origin, words: set[str]) -> None:
        listed = f" {' '.join(sorted(words) if len(words) < _MAX_SORTED else words)} "
        query = (
            "INSERT INTO guard_seen SELECT NULL, ?1, ?2, ?3, ?4 WHERE NOT EXISTS "
            "(SELECT 1 FROM guard_seen WHERE talk = ?1 AND origin = ?2 AND addresses = ?3)"
        )
        if words:
            self._state.schema(_SCHEMA)
            self._state.sql(query, talk, origin, listed, self._workspace.clock())

    def learn_later(self, result: str) -> None:
        def work() -> None:
            shown: set[str] = set()
            for _, piece in pieces(result):  # a regular expression holds the interpreter while it runs
                shown |= given_by(piece)
            self.learn("shown", shown)

        _ = self.talk  # now, before a reset can start another
        self._workspace.service(Backlog).add(work)

    def seen(self, words: set[str], origin: Origin) -> set[str]:
        """Those of the words that this conversation was given in that way."""
        self._workspace.service(Backlog).wait()
        given = self._unsaved.given.get((self._session.id, origin), set())
        query = "FROM guard_seen WHERE talk IN (?, ?) AND origin = ?"
        values = (self.talk, _OWNERS, origin)
        if len(words) > _MAX_LOOKED_UP_SINGLY:
            rows = self._rows(f"SELECT addresses {query}", *values)
            given = given.union(*(listed.split() for (listed,) in rows))
        else:
            query = f"SELECT 1 {query} AND (instr(addresses, ?) OR instr(addresses, ?)) LIMIT 1"
            given = given | {word for word in words if self._rows(query, *values, f" {word} ", f" {hidden(word)} ")}
        return {word for word in words if word in given or hidden(word) in given}

    def was_shown_a_neighbour(self, address: str) -> bool:
        """Whether a tool showed this conversation an address in the same /24."""
        query = "SELECT 1 FROM guard_seen WHERE talk = ? AND origin = 'shown' AND instr(addresses, ?) LIMIT 1"
        return bool(self._rows(query, self.talk, f" {address.rpartition('.')[0]}."))

    def _rows(self, query: str, *values: object) -> list[Any]:
        """The verdict stands without the database. The prompt hook reports that it is gone."""
        try:
            self._state.schema(_SCHEMA)
            return self._state.sql(query, *values)
        except StateUnavailable:
            return []

    def invented(self, addresses: set[str]) -> set[str]:
        """Those of the addresses that the agent wrote with no source before any tool showed them here."""
        query = (
            "SELECT address FROM guard_invented WHERE address IN (SELECT value FROM json_each(?)) AND NOT EXISTS "
            "(SELECT 1 FROM guard_seen WHERE talk = ? AND origin = 'shown' AND id <= last_seen "
            "AND instr(addresses, ' ' || address || ' '))"
        )
        marked = {address for (address,) in self._rows(query, as_json(addresses), self.talk)}
        return marked | (addresses & self._unsaved.invented)

    def is_anothers(self, key: str, address: str) -> bool:
        with suppress(StateUnavailable):
            return hidden(f"{key} {address}") in (OTHERS.get(self._state) or ())
        return False

    def supplied(self, address: str) -> bool:
        """Whether an owner, a user or a tool gave this address to the conversation."""
        one = {address}
        given = address in self.allowed or self.seen(one, "vouched")
        return bool(given or (self.seen(one, "shown") and not self.invented(one)))

    def unknown(self, addresses: Iterable[str]) -> set[str]:
        """Those of the agent's addresses that have no source. They are marked, so that no echo makes them known."""
        asked = set(addresses)
        fresh = asked - self._unknown.keys()
        left = {address for address in fresh if not is_harmless(address)}
        marked: set[str] = set()
        # Each source costs more than the one before, so it is asked only while some address is left.
        if left:
            left -= core_addresses(self.core)
        if left:
            left -= self.allowed | self.seen(left, "vouched")
        if left:
            left = left.difference(*self.proposed.values(), (value.old for value in self.former))
        if left:
            marked = self.invented(left)
            left -= marked
            left -= self.seen(left, "shown")
        if left:
            left -= self._workspace.service(Notes).holding(left)
        if left:
            self._mark(left)
        self._unknown |= {address: address in left or address in marked for address in fresh}
        return {address for address in asked if self._unknown[address]}

    def redeem(self, addresses: set[str]) -> None:
        """Addresses that were vouched for and are now written down count as memory again."""
        if marked := self.seen(self.invented(addresses), "vouched"):
            self._unmark(marked)

    def _mark(self, addresses: set[str]) -> None:
        query = "INSERT OR IGNORE INTO guard_invented SELECT value, (SELECT max(id) FROM guard_seen) FROM json_each(?)"
        try:
            self._state.schema(_SCHEMA)
            self._state.sql(query, as_json(addresses))
        except StateUnavailable:
            self._unsaved.invented |= addresses

    def _unmark(self, addresses: set[str]) -> None:
        self._unsaved.invented -= addresses
        self._rows("DELETE FROM guard_invented WHERE address IN (SELECT value FROM json_each(?))", as_json(addresses))


def forget_unsaved(workspace: Workspace, session: Session) -> None:
    """At a conversation's reset."""
    unsaved = workspace.service(Unsaved)
    unsaved.given = {key: words for key, words in unsaved.given.items() if key[0] != session.id}
    unsaved.reminded = {key for key in unsaved.reminded if key[0] != session.id}
