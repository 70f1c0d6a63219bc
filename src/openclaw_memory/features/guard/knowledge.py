"""Where each address came from, and so whether the agent may use it."""

import os
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Literal

from openclaw_memory import episodic
from openclaw_memory.core.approval import approved
from openclaw_memory.core.model import Core
from openclaw_memory.errors import Problem, StateUnavailable, describe
from openclaw_memory.hookspecs.forgetting import Holder
from openclaw_memory.session import Session
from openclaw_memory.text.addresses import address_texts, parse_address, pieces
from openclaw_memory.workspace import Workspace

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


def is_harmless(text: str) -> bool:
    """Loopback, a netmask, a multicast group, a public resolver, or no address at all."""
    address = parse_address(text)
    if address is None or text in _RESOLVERS or address.is_loopback or address.is_multicast:
        return True
    return address.is_unspecified or text.startswith(("0.", "255."))


@lru_cache(maxsize=128)
def core_addresses(core: Core) -> set[str]:
    return address_texts("\n".join(section.text for section in core.sections))


def allowed(workspace: Workspace) -> list[str]:
    return workspace.state.get("guard:allowed", list[str]) or []


def allow(workspace: Workspace, text: str, by: str, *, remove: bool = False) -> str:
    """Let the agent use an address, or take that back. Returns a line for the person."""
    address = parse_address(text.strip().strip("`[]"))
    if address is None:
        raise Problem(f"`{text[:60]}` is not an IP address; give one such as 192.0.2.7.")
    with workspace.lock("allowed"):
        before = set(allowed(workspace))
        after = before - {str(address)} if remove else before | {str(address)}
        workspace.state.set("guard:allowed", sorted(after))
    if after != before:  # without the address, or the log would keep it known after a removal
        episodic.log.add(workspace, "change", f"{by} changed the list of allowed addresses.")
    if remove:
        return f"{address} is no longer allowed." if after != before else f"{address} was not on the list."
    return f"The agent may now use {address}."


def prune(workspace: Workspace) -> None:
    workspace.state.schema(_SCHEMA)
    query = "DELETE FROM guard_seen WHERE talk IN (SELECT talk FROM guard_seen GROUP BY talk HAVING max(at) < ?)"
    workspace.state.sql(query, workspace.clock() - 30 * 86400)


def holders(workspace: Workspace, phrase: "Phrase") -> list[Holder]:
    """The addresses and host names that conversations gave, or that the agent made up."""
    state = workspace.state
    state.schema(_SCHEMA)
    found = []
    for row, listed in state.sql("SELECT id, addresses FROM guard_seen"):
        words = listed.split()
        kept = [word for word in words if not phrase.is_in(word)] if phrase.is_in(listed) else words
        if kept != words:
            erase = partial(state.sql, "UPDATE guard_seen SET addresses = ? WHERE id = ?", f" {' '.join(kept)} ", row)
            found.append(Holder("an address that the guard knows", " ".join(set(words) - set(kept)), erase))
    for (address,) in state.sql("SELECT address FROM guard_invented"):
        if phrase.is_in(address):
            erase = partial(state.sql, "DELETE FROM guard_invented WHERE address = ?", address)
            found.append(Holder("an address that the guard knows", address, erase))
    return found


def hidden(word: str) -> str:
    """How a word is stored that was given in confidence."""
    return f"#{zlib.crc32(word.encode()):08x}"


class Backlog:
    """Large tool results and unread notes, read in the background so that the hook returns. Questions wait for it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last: threading.Thread | None = None

    def add(self, work: Callable[[], object]) -> None:
        self._last = threading.Thread(target=self._run, args=(self._last, work))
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
            self._workspace.state.fault("once:guard:result", f"The guard could not read addresses: {describe(error)}")


class Knowledge:
    """What one conversation knows, for the length of one call."""

    def __init__(self, workspace: Workspace, session: Session) -> None:
        self._workspace, self._session, self._state = workspace, session, workspace.state
        self._unknown: dict[str, bool] = {}

    @cached_property
    def core(self) -> Core:
        return approved(self._workspace)

    @cached_property
    def allowed(self) -> set[str]:
        return {*allowed(self._workspace), *(str(parse_address(each)) for each in settings_of(self._workspace).allow)}

    @cached_property
    def talk(self) -> str:
        """Names the conversation until its reset. A subagent is part of its parent's."""
        self._state.schema(_SCHEMA)
        session, parent = self._session, self._session.parent
        talk = self._state.get("guard:talk", str, session.id)
        if talk is None:
            if session.kind == "subagent" and parent:
                talk = Knowledge(self._workspace, Session(parent) if isinstance(parent, str) else parent).talk
            talk = talk or os.urandom(8).hex()
            with suppress(StateUnavailable):
                self._state.set("guard:talk", talk, session.id)
        return talk

    def learn(self, origin: Origin, words: set[str]) -> None:
        listed = f" {' '.join(sorted(words) if len(words) < 100 else words)} "
        query = (
            "INSERT INTO guard_seen SELECT NULL, ?1, ?2, ?3, ?4 WHERE NOT EXISTS "
            "(SELECT 1 FROM guard_seen WHERE talk = ?1 AND origin = ?2 AND addresses = ?3)"
        )
        if words:
            self._state.sql(query, self.talk, origin, listed, self._workspace.clock())

    def learn_later(self, result: str) -> None:
        def work() -> None:
            found: set[str] = set()
            for _, piece in pieces(result):  # a regular expression holds the interpreter while it runs
                found |= address_texts(piece)
            self.learn("shown", found)

        _ = self.talk  # now, before a reset can start another
        self._workspace.service(Backlog).add(work)

    def seen(self, words: set[str], origin: Origin) -> set[str]:
        """Those of the words that this conversation was given in that way."""
        self._workspace.service(Backlog).wait()
        talk, query = self.talk, "FROM guard_seen WHERE talk = ? AND origin = ?"
        if len(words) > 8:
            rows = self._state.sql(f"SELECT addresses {query}", talk, origin)
            given = set().union(*(listed.split() for (listed,) in rows))
            return {word for word in words if word in given or hidden(word) in given}
        query = f"SELECT 1 {query} AND (instr(addresses, ?) OR instr(addresses, ?)) LIMIT 1"
        return {word for word in words if self._state.sql(query, talk, origin, f" {word} ", f" {hidden(word)} ")}

    def invented(self, addresses: set[str]) -> set[str]:
        """Those of the addresses that the agent wrote with no source before any tool showed them here."""
        query = (
            "SELECT address FROM guard_invented WHERE address IN (SELECT value FROM json_each(?)) AND NOT EXISTS "
            "(SELECT 1 FROM guard_seen WHERE talk = ? AND origin = 'shown' AND id <= last_seen "
            "AND instr(addresses, ' ' || address || ' '))"
        )
        return {address for (address,) in self._state.sql(query, as_json(addresses), self.talk)}

    def supplied(self, address: str) -> bool:
        """Whether an owner, a user or a tool gave this address to the conversation."""
        one = {address}
        given = address in self.allowed or self.seen(one, "vouched")
        return bool(given or (self.seen(one, "shown") and not self.invented(one)))

    def unknown(self, addresses: Iterable[str]) -> set[str]:
        """Those of the agent's addresses that have no source. They are marked, so that no echo makes them known."""
        asked = set(addresses)
        fresh = asked - self._unknown.keys()
        left = {each for each in fresh if not is_harmless(each)}
        left = left and left - core_addresses(self.core)
        left = left and left - self.allowed
        marked: set[str] = set()
        with suppress(StateUnavailable):  # then only CORE.md and the files are a source
            left = left and left - self.seen(left, "vouched")
            marked = left and self.invented(left)
            left = left and left - marked - self.seen(left - marked, "shown")
        left = left and left - self._workspace.service(Notes).holding(left)
        if left:
            query = (
                "INSERT OR IGNORE INTO guard_invented SELECT value, (SELECT max(id) FROM guard_seen) FROM json_each(?)"
            )
            with suppress(StateUnavailable):  # the verdict stands, even if the mark cannot be kept
                self._state.sql(query, as_json(left))
        self._unknown |= {each: each in left or each in marked for each in fresh}
        return {each for each in asked if self._unknown[each]}

    def redeem(self, addresses: set[str]) -> None:
        """Addresses that were vouched for and are now written down count as memory again."""
        if marked := self.seen(self.invented(addresses), "vouched"):
            self._state.sql(
                "DELETE FROM guard_invented WHERE address IN (SELECT value FROM json_each(?))", as_json(marked)
            )
