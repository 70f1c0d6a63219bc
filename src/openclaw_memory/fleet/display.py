"""The fleet's reports as text."""

from collections.abc import Callable, Iterable
from textwrap import indent

from openclaw_memory.core.model import TITLES
from openclaw_memory.language import ENGLISH, spoken, tr, tr_later

from .adoption_review import Offer, Review
from .changes import Report
from .delivery import Outcome
from .entries import section_title
from .folder import BY_AN_INBOX, Change
from .logs import Found
from .onboarding import Step
from .spec import any_of, block_name

_MOST_NAMES = 8
_INDENT = "    "
_WORDS = {
    # how a file changed
    "added": tr_later("file added"),
    "changed": tr_later("file changed"),
    "removed": tr_later("file removed"),
    # what is delivered
    "lessons": tr_later("its shared lessons"),
    "standards": tr_later("its standards"),
    "settings": tr_later("its settings"),
    # the steps of onboarding, and how each went
    "fleet": tr_later("fleet step"),
    "host": tr_later("host step"),
    "core": tr_later("CORE.md step"),
    "install": tr_later("install step"),
    "checklist": tr_later("checklist step"),
    "wiki": tr_later("wiki step"),
    "preflight": tr_later("pre-flight step"),
    "done": tr_later("step done"),
    "skipped": tr_later("step skipped"),
    "failed": tr_later("step failed"),
    "missing": tr_later("step not run"),
    "planned": tr_later("step planned"),
    # how an agent stands
    "current": tr_later("facts are current"),
    "behind": tr_later("facts are behind"),
    "edited": tr_later("facts were edited"),
    "broken": tr_later("facts are broken"),
    "not onboarded": tr_later("agent is not onboarded"),
    "elsewhere": tr_later("agent is elsewhere"),
}
"""English shows the keys. Their labels for the catalogue say more, since one English word has many translations."""
_NARROWEST_STATE = 8
_NARROWEST_STEP = 10


def word(value: str) -> str:
    """A value of the JSON reports, as a person reads it."""
    if spoken.get() == ENGLISH or value not in _WORDS:
        return value
    return tr(_WORDS[value])


def diff(report: Report) -> str:
    parts = [f"{_block(change)}\n{indent(change.diff, _INDENT)}".rstrip() for change in report.blocks]
    for text, who in _alike(report.agents, _gets).items():
        parts.append(_over(tr("{who} would get:", who=who), text))
    for agent in report.agents:
        if agent.edit:
            title = tr(
                "{name} has an edit of CORE.md in its workspace (`fleet apply --edits keep` or `--edits discard`):",
                name=agent.name,
            )
            parts.append(_over(title, agent.edit))
    untouched = [agent.name for agent in report.agents if not agent.changed and not agent.error]
    if not report.pending:
        parts.append(tr("Nothing waits for approval."))
    elif untouched:
        parts.append(tr("No change for {untouched}.", untouched=_some(untouched)))
    return "\n\n".join([*parts, *_remarks(report)])


def applied(report: Report) -> str:
    lines = [
        tr(
            "Approved by {by}: {file} ({change})",
            by=approver(block.approved_by or ""),
            file=block.file,
            change=word(block.change),
        )
        for block in report.blocks
    ]
    for what, who in _alike(report.agents, lambda agent: [delivered(agent)]).items():
        lines.append(tr("Delivered {what} to {who}.", what=what, who=who))
    return "\n\n".join(["\n".join(lines) or tr("Nothing was delivered."), *_remarks(report)])


def approver(by: str) -> str:
    if by.startswith(BY_AN_INBOX):
        return tr("the inbox of {name}", name=by.removeprefix(BY_AN_INBOX))
    return by


def delivered(outcome: Outcome) -> str:
    return ", ".join(map(word, outcome.changed))


def vendor_upgrade(changes: dict[str, str], dry_run: bool) -> str:
    lines = []
    for file, change in changes.items():
        if dry_run:
            lines.append(tr("would be {change}: {file}", change=word(change), file=file))
        else:
            lines.append(f"{word(change)}: {file}")
    if not changes:
        lines.append(tr("vendor/ is that release."))
    lines.append(tr("`fleet diff` shows the conflicts; `fleet apply` delivers."))
    return "\n".join(lines)


def onboarding(name: str, steps: list[Step], notes: list[str], next_steps: list[str]) -> str:
    state_width = max(_NARROWEST_STATE, *(len(word(step.state)) for step in steps))
    name_width = max(_NARROWEST_STEP, *(len(word(step.name)) for step in steps))
    lines = [f"{name}:"]
    for step in steps:
        label = f"  {word(step.state):<{state_width}} {word(step.name):<{name_width}} "
        lines.append(label + indent(step.message, " " * len(label)).lstrip())
    return "\n\n".join(["\n".join(lines), *_titled(tr("Take note"), notes), *_titled(tr("Next"), next_steps)])


def review(plan: Review) -> str:
    """An adoption's plan, with the offers that are accepted marked."""
    rows = [[tr("AGENT"), tr("NAME"), tr("ROLE"), tr("ALSO SEES"), tr("WIKI")]]
    headings = []
    secrets = []
    for agent in plan.agents:
        sees = ", ".join(map(_section_word, agent.sees)) or "-"
        rows.append([agent.name, agent.title, agent.role, sees, ", ".join(agent.wiki) or tr("everything")])
        headings += [_read_as(title, kind) for title, kind in agent.headings.items()]
        secrets += [tr("{path}, line {line}", path=f"{agent.name}, CORE.md", line=line) for line in agent.secret_lines]
    parts = [table(rows)] if plan.agents else []
    parts += _titled(tr("Headings are read"), headings)
    parts += _titled(
        tr("Secrets, which stay only in the kept copy of CORE.md; put them in a file named under Access"), secrets
    )
    for file, lines in plan.lifted.items():
        roles = plan.limits.get(block_name(file))
        title = (
            tr("Into {file}, for {roles}", file=file, roles=", ".join(roles)) if roles else tr("Into {file}", file=file)
        )
        parts += _titled(title, lines)
    for dispute in plan.disagreements:
        if dispute.chosen:
            title = tr(
                "They disagree on “{fact}”, and the value of {chosen} holds", fact=dispute.fact, chosen=dispute.chosen
            )
        else:
            title = tr("They disagree on “{fact}”, and each keeps its own", fact=dispute.fact)
        parts += _titled(title, [f"{name}: {value}" for name, value in dispute.values.items()])
    parts += map(offer, plan.offers)
    parts += _titled(tr("Not adopted"), [f"{name}: {cause}" for name, cause in plan.refused.items()])
    return "\n\n".join(parts)


def _section_word(kind: str) -> str:
    return kind if spoken.get() == ENGLISH else section_title(kind, spoken.get())


def _read_as(title: str, kind: str) -> str:
    if kind not in TITLES:
        return tr("“{title}” as itself, for trusted chats only", title=title)
    return tr("“{title}” as {section}", title=title, section=section_title(kind, spoken.get()))


def offer(offered: Offer) -> str:
    if offered.accepted:
        title = tr("Accepted `{id}`: {text}", id=offered.id, text=offered.text)
    else:
        title = tr("Offer `{id}`: {text}", id=offered.id, text=offered.text)
    return "\n".join([title, *(indent(line, _INDENT) for line in offered.lines)])


def hits(found: list[Found]) -> str:
    parts = [_over(f"{hit.agent}  {hit.heading}  ({hit.path}:{hit.line})", hit.text) for hit in found]
    return "\n\n".join(parts) or tr("No log entry matches.")


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _over(title: str, text: str) -> str:
    return f"{title}\n{indent(text, _INDENT)}"


def _block(change: Change) -> str:
    details = [word(change.change)]
    if change.owner:
        details.append(tr("owner: {owner}", owner=change.owner))
    if change.approved_by:
        details.append(tr("approved by {by}", by=approver(change.approved_by)))
    elif change.approvers:
        details.append(tr("approver: {approvers}", approvers=any_of(change.approvers)))
    return f"{change.file} ({'; '.join(details)})"


def _gets(outcome: Outcome) -> list[str]:
    lines = [line for line in outcome.diff.split("\n") if line.startswith(("+", "-")) and line[1:]]
    lines += [tr("{sign} lesson: {lesson}", sign=line[0], lesson=line[1:]) for line in outcome.lessons]
    if "standards" in outcome.changed:
        lines.append(tr("new standards"))
    if "settings" in outcome.changed:
        lines.append(tr("new settings"))
    return ["\n".join(lines)]


def _alike(outcomes: list[Outcome], texts: Callable[[Outcome], Iterable[str | None]]) -> dict[str, str]:
    """Each text once, with the agents that it is about."""
    agents: dict[str, list[str]] = {}
    for outcome in outcomes:
        for text in filter(None, texts(outcome)):
            agents.setdefault(text, []).append(outcome.name)
    return {text: _some(names) for text, names in agents.items()}


def _some(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        return tr("{names} and {number} more", names=shown, number=len(names) - _MOST_NAMES)
    return shown


def _remarks(report: Report) -> list[str]:
    def about(texts: Callable[[Outcome], Iterable[str | None]]) -> list[str]:
        return [f"{who}: {text}" for text, who in _alike(report.agents, texts).items()]

    notes = [*report.notes, *about(lambda agent: agent.notes)]
    if report.elsewhere:
        names = _some(list(report.elsewhere))
        notes.append(tr("On other machines, which run their own `fleet apply`: {names}.", names=names))
    return [
        *_titled(tr("Conflicts"), about(lambda agent: agent.conflicts)),
        *_titled(tr("Take note"), notes),
        *_titled(tr("Not delivered"), about(lambda agent: [agent.error])),
    ]


def _titled(title: str, lines: list[str]) -> list[str]:
    """One paragraph, or none if there is nothing to list."""
    if not lines:
        return []
    items = [f"  - {line}" for line in dict.fromkeys(lines)]
    return ["\n".join([f"{title}:", *items])]
