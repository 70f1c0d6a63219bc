"""The fleet's reports as text."""

from collections.abc import Callable, Iterable
from textwrap import indent

from openclaw_memory.core.model import TITLES

from .adoption import Offer, Review
from .changes import Report
from .delivery import Outcome
from .folder import Change
from .logs import Found
from .onboarding import Step
from .spec import block_name

_NAMES = 8


def diff(report: Report) -> str:
    parts = [f"{_block(each)}\n{indent(each.diff, '    ')}".rstrip() for each in report.blocks]
    parts += [f"{who} would get:\n{indent(text, '    ')}" for text, who in _alike(report.agents, _gets).items()]
    parts += [
        f"{each.name} has an edit of CORE.md in its workspace (`fleet apply --edits keep` or `--edits discard`):\n"
        + indent(each.edit, "    ")
        for each in report.agents
        if each.edit
    ]
    untouched = [each.name for each in report.agents if not each.changed and not each.error]
    if not report.pending:
        parts.append("Nothing waits for approval.")
    elif untouched:
        parts.append(f"No change for {_some(untouched)}.")
    return "\n\n".join([*parts, *_remarks(report)])


def applied(report: Report) -> str:
    lines = [f"Approved by {each.approved_by}: {each.file} ({each.change})" for each in report.blocks]
    lines += [
        f"Delivered {what} to {who}." for what, who in _alike(report.agents, lambda x: [", ".join(x.changed)]).items()
    ]
    return "\n\n".join(["\n".join(lines) or "Nothing was delivered.", *_remarks(report)])


def steps(name: str, found: list[Step], notes: list[str], next_steps: list[str]) -> str:
    lines = [f"{name}:"]
    lines += [f"  {step.state:<8} {step.name:<10} {indent(step.message, ' ' * 22).lstrip()}" for step in found]
    return "\n\n".join(["\n".join(lines), *_titled("Take note", notes), *_titled("Next", next_steps)])


def review(found: Review) -> str:
    """An adoption's plan, with the offers that are accepted marked."""
    rows = [["AGENT", "NAME", "ROLE", "ALSO SEES", "WIKI"]]
    headings = []
    for agent in found.agents:
        sees = ", ".join(agent.sees) or "-"
        rows.append([agent.name, agent.title, agent.role, sees, ", ".join(agent.wiki) or "everything"])
        for title, kind in agent.headings.items():
            section = TITLES[kind][0] if kind in TITLES else "itself, for trusted chats only"
            headings.append(f"“{title}” as {section}")
    parts = [table(rows)] if found.agents else []
    parts += _titled("Headings are read", headings)
    secrets = [f"{agent.name}, CORE.md, line {line}" for agent in found.agents for line in agent.secret_lines]
    parts += _titled(
        "Secrets, which stay only in the kept copy of CORE.md; put them in a file named under Access", secrets
    )
    for file, lines in found.lifted.items():
        roles = found.limits.get(block_name(file))
        parts += _titled(f"Into {file}, for {', '.join(roles)}" if roles else f"Into {file}", lines)
    for dispute in found.disagreements:
        title = f"They disagree on “{dispute.fact}”, and each keeps its own"
        if dispute.chosen:
            title = f"They disagree on “{dispute.fact}”, and the value of {dispute.chosen} holds"
        parts += _titled(title, [f"{name}: {value}" for name, value in dispute.values.items()])
    parts += map(offer, found.offers)
    parts += _titled("Not adopted", [f"{name}: {cause}" for name, cause in found.refused.items()])
    return "\n\n".join(parts)


def offer(found: Offer) -> str:
    title = f"Accepted `{found.id}`: {found.text}" if found.accepted else f"Offer `{found.id}`: {found.text}"
    return "\n".join([title, *(indent(line, "    ") for line in found.lines)])


def hits(found: list[Found]) -> str:
    parts = [f"{x.agent}  {x.heading}  ({x.path}:{x.line})\n{indent(x.text, '    ')}" for x in found]
    return "\n\n".join(parts) or "No log entry matches."


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _block(change: Change) -> str:
    approval = f"approver: {' or '.join(change.approvers)}" if change.approvers else ""
    details = [
        change.change,
        change.owner and f"owner: {change.owner}",
        f"approved by {change.approved_by}" if change.approved_by else approval,
    ]
    return f"{change.file} ({'; '.join(filter(None, details))})"


def _gets(outcome: Outcome) -> list[str]:
    lines = [line for line in outcome.diff.split("\n") if line.startswith(("+", "-")) and line[1:]]
    lines += [f"{line[0]} lesson: {line[1:]}" for line in outcome.lessons]
    return ["\n".join([*lines, *(f"new {part}" for part in outcome.changed if part in ("standards", "settings"))])]


def _alike(outcomes: list[Outcome], texts: Callable[[Outcome], Iterable[str | None]]) -> dict[str, str]:
    """Each text once, with the agents that it is about."""
    agents: dict[str, list[str]] = {}
    for outcome in outcomes:
        for text in filter(None, texts(outcome)):
            agents.setdefault(text, []).append(outcome.name)
    return {text: _some(names) for text, names in agents.items()}


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES]) + f" and {len(names) - _NAMES} more" * (len(names) > _NAMES)


def _remarks(report: Report) -> list[str]:
    def about(texts: Callable[[Outcome], Iterable[str | None]]) -> list[str]:
        return [f"{who}: {text}" for text, who in _alike(report.agents, texts).items()]

    away = [f"On other machines, which run their own `fleet apply`: {_some(list(report.elsewhere))}."]
    return [
        *_titled("Conflicts", about(lambda each: each.conflicts)),
        *_titled("Take note", [*report.notes, *about(lambda each: each.notes), *away * bool(report.elsewhere)]),
        *_titled("Not delivered", about(lambda each: [each.error])),
    ]


def _titled(title: str, lines: list[str]) -> list[str]:
    return ["\n".join([f"{title}:", *(f"  - {line}" for line in dict.fromkeys(lines))])] if lines else []
