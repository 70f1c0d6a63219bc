"""The second model call, which says whether each change means what was said. Changes wait in a table until it has."""

from typing import NamedTuple

import msgspec

from openclaw_memory.hookspecs.learning import OWN_PROMPT, ModelRequest, object_schema
from openclaw_memory.language import tr
from openclaw_memory.system import resources
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.secrets import redact
from openclaw_memory.workspace import Workspace

from . import judge, queue, reply, settings
from .judge import Outcome
from .lessons import Lessons
from .proposal import Proposal
from .store import database

MARK = "[openclaw-memory check]"
_GIVE_UP_SECONDS = 30 * queue.DAY
_REASON_CHARS = 200


class Waiting(NamedTuple):
    row: int
    proposal: Proposal
    since: float
    tries: int
    tried: float


class Verdict(msgspec.Struct):
    n: int
    holds: bool
    replaces: bool = True
    """False when the change is sound, but the lesson or the line of CORE.md that it names can stand beside it."""
    why: str = ""


def statement_to_enqueue(workspace: Workspace, proposal: Proposal) -> tuple[object, ...]:
    """The statement for `Lessons.statements` that makes a change wait."""
    statement = "INSERT INTO learn_unchecked VALUES (?, ?, 0, 0)"
    return statement, msgspec.json.encode(proposal), workspace.clock()


def waiting(workspace: Workspace) -> list[Waiting]:
    rows = database(workspace).sql("SELECT rowid, json, since, tries, tried FROM learn_unchecked ORDER BY rowid")
    return [Waiting(row[0], msgspec.json.decode(row[1], type=Proposal), *row[2:]) for row in rows]


def is_due(workspace: Workspace, item: Waiting) -> bool:
    return item.tries < queue.TRIES or abs(workspace.clock() - item.tried) >= queue.DAY


def batches(workspace: Workspace, items: list[Waiting]) -> list[list[Waiting]]:
    """One batch, unless a backlog would pass twice the size of an excerpt."""
    groups: list[list[Waiting]] = []
    room = 0
    for item in items:
        size = len(item.proposal.context) + len(item.proposal.text)
        if size > room:
            groups.append([])
            room = 2 * settings.of(workspace).excerpt_chars
        groups[-1].append(item)
        room -= size
    return groups


def request(lessons: Lessons, batch: list[Waiting]) -> ModelRequest:
    changes = [(item.proposal, lessons.latest(item.proposal.old)) for item in batch]
    system = resources.render("distiller/check-system", mark=OWN_PROMPT, check=MARK)
    prompt = resources.render("distiller/check-prompt", mark=OWN_PROMPT, check=MARK, changes=changes)
    yes_or_no = {"type": "boolean"}
    verdict = object_schema(n={"type": "integer"}, why={"type": "string"}, holds=yes_or_no, replaces=yes_or_no)
    limits = settings.of(lessons.workspace)
    schema = object_schema(verdicts={"type": "array", "items": verdict})
    return ModelRequest(system, prompt, schema, limits.timeout, limits.model)


def parse(text: str) -> dict[int, Verdict]:
    """The usable verdicts, by number. Of two for one change, a refusal counts."""
    lists = [data["verdicts"] for data in reply.objects(text) if isinstance(data.get("verdicts"), list)]
    if not lists:
        return {}
    verdicts: dict[int, Verdict] = {}
    for raw in lists[-1]:
        if not isinstance(raw, dict):
            continue
        fields = {name: value for name, value in raw.items() if value is not None}
        try:
            verdict = msgspec.convert(fields, Verdict, strict=False)
        except msgspec.ValidationError:
            continue
        if verdict.n not in verdicts or not verdict.holds:
            verdicts[verdict.n] = verdict
    return verdicts


def settle(lessons: Lessons, item: Waiting, verdict: Verdict | None) -> Outcome:
    """Apply a change, reject it or let it wait. `verdict` is None if the check gave none.

    Its row in `learn_unchecked` is deleted, or its try counted, when the lessons are saved.
    """
    proposal = item.proposal
    now = lessons.workspace.clock()
    is_final = True
    if verdict and verdict.holds and (verdict.replaces or proposal.op != "retire"):
        if not verdict.replaces:
            proposal = msgspec.structs.replace(proposal, conflict="", fact="", value="")
        outcome = judge.apply(lessons, proposal, replaces=verdict.replaces)
    elif verdict:
        why = one_line(redact(verdict.why))[:_REASON_CHARS]
        reason = tr("the check refused it: {why}", why=why) if why else tr("the check refused it")
        outcome = judge.rejected(proposal, reason)
    elif now - item.since > _GIVE_UP_SECONDS:
        outcome = judge.rejected(proposal, tr("no check answered for a month"))
    elif proposal.verbatim and not item.tries:
        outcome = judge.apply(lessons, proposal, replaces=False)
        is_final = proposal.op == "add"  # what it would replace stays until a check agrees
    else:
        outcome = Outcome("unchecked", proposal.text)
        is_final = False
    if is_final:
        lessons.statements.append(("DELETE FROM learn_unchecked WHERE rowid = ?", item.row))
    else:
        lessons.statements.append(
            ("UPDATE learn_unchecked SET tries = tries + 1, tried = ? WHERE rowid = ?", now, item.row)
        )
    return outcome
