"""Putting a draft before the owner: as a CORE.md that waits for approval, or as proposals for an approved one."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from openclaw_memory import core
from openclaw_memory.core import approval
from openclaw_memory.core.model import MAX_BYTES
from openclaw_memory.errors import FAILURES, Problem, describe
from openclaw_memory.hookspecs.learning import without_models_words
from openclaw_memory.language import tr, tr_count
from openclaw_memory.session import Session
from openclaw_memory.system import files
from openclaw_memory.text.markdown import one_line
from openclaw_memory.text.phrases import Phrase
from openclaw_memory.text.words import digest
from openclaw_memory.workspace import Workspace

if TYPE_CHECKING:
    from openclaw_memory.core.proposals import Proposal

    from .entries import Entry


class Draft(NamedTuple):
    entries: "list[Entry]"
    no_model: str = ""
    """Why it is only the small draft."""


def marker(workspace: Workspace) -> Path:
    """Exists once a CORE.md has been drafted from files, and holds the digest of what we wrote."""
    return workspace.state_dir / "drafted"


def is_ours(workspace: Workspace) -> bool:
    """Whether CORE.md is a draft that nobody has approved or edited, so that another may take its place."""
    if approval.approved_text(workspace) is not None:
        return False
    text = files.read_text(workspace.core_file, MAX_BYTES)
    return text is None or files.read_text(marker(workspace)) == digest(text)


def make(workspace: Workspace, language: str, *, with_model: bool, known: str = "") -> Draft:
    lines = core.draft.material.read(workspace)
    no_model = ""
    if with_model and lines:
        try:
            return Draft(core.draft.asking.draft(workspace, lines, language, known))
        except FAILURES as error:
            no_model = without_models_words(describe(error))
    return Draft(core.draft.plain.draft(workspace, lines, language), no_model)


def text_of(drafted: "list[Entry]", language: str, name: str | None, role: str | None) -> str:
    """CORE.md. A name or role that a person gave takes the place of the files'."""
    entries = core.draft.entries
    typed = [
        entries.Entry("identity", entries.in_language(entries.NAMES[field], language), one_line(value))
        for field, value in (("name", name), ("role", role))
        if value
    ]
    return entries.render(entries.distinct([*typed, *drafted]), language)


def write(workspace: Workspace, text: str) -> None:
    if core.draft.entries.sourced(text):
        files.write_text(workspace.private_dir() / marker(workspace).name, digest(text))
    files.write_text(workspace.core_file, text)


def redraft(workspace: Workspace) -> Draft:
    """Replace our own waiting draft with the model's."""
    language = workspace.settings.language
    draft = make(workspace, language, with_model=True)
    with workspace.lock("core"):
        if not is_ours(workspace):
            raise Problem(tr("CORE.md was edited, so it was kept. Run `core approve`; `core draft` then adds to it."))
        is_poorer = draft.no_model and len(draft.entries) < len(waiting(workspace))  # than an earlier model's
        if not is_poorer:
            bare = core.parser.parse(_without(workspace, list(waiting(workspace))), workspace.core_file)
            write(workspace, text_of(draft.entries, language, bare.name, bare.role))
    return Draft(list(waiting(workspace).values()), draft.no_model)


def waiting(workspace: Workspace) -> "dict[str, Entry]":
    """The drafted entries in CORE.md, by their lines."""
    return core.draft.entries.sourced(files.read_text(workspace.core_file, MAX_BYTES) or "")


def approve_without(workspace: Workspace, shown: str, declined: list[str], by: str) -> None:
    """Approve the draft as it was `shown`, less these lines."""
    if files.read_text(workspace.core_file, MAX_BYTES) != shown:
        raise Problem(tr("CORE.md changed after you saw it; run `core diff`, then `core approve`."))
    text = _without(workspace, declined)
    files.write_text(workspace.core_file, text)
    approval.approve(workspace, by, text)


def _without(workspace: Workspace, lines: list[str]) -> str:
    text = files.read_text(workspace.core_file, MAX_BYTES) or ""
    return "\n".join(line for line in text.split("\n") if line not in lines)


def additions(workspace: Workspace) -> Draft:
    """What the files say and the approved CORE.md does not."""
    facts = approval.approved(workspace)
    known = "\n".join(section.text for section in facts.sections)
    draft = make(workspace, workspace.settings.language, with_model=True, known=known)
    keys = {fact.key.casefold() for fact in facts.facts()}
    new = [
        entry for entry in draft.entries if entry.key.casefold() not in keys and not Phrase(entry.value).is_in(known)
    ]
    return Draft(new, draft.no_model)


def propose(workspace: Workspace, drafted: "list[Entry]", viewer: str) -> "list[Proposal]":
    """Make each entry a proposal, which the caller shows. One that was declined before is not made again."""
    entries = core.draft.entries
    for entry in drafted:
        title = entries.in_language(entries.SECTIONS[entry.section], workspace.settings.language)
        is_sentence = entry.section in entries.SENTENCES
        key = "" if is_sentence else entry.key
        value = entry.text if is_sentence else entry.value
        with suppress(Problem):  # it cannot be written without disturbing the person's file
            core.proposals.propose(workspace, key, value, entry.text, title, said_at=0, source=entry.source)
    return core.settling.show(workspace, viewer, drafted=True)


def listed(proposals: "list[Proposal]", command: str) -> str:
    """Proposals from a draft, one on a line."""
    lines = []
    last_heading = ""
    for proposal in proposals:
        heading = f"{proposal.title} ({who_sees(proposal.public)}):"
        if heading != last_heading:
            lines.append(heading)
            last_heading = heading
        lines.append(f"{proposal.number}. {proposal.new} [{proposal.source}]")
    how = tr(
        "{command} approve accepts all; {command} approve {number} accepts one, "
        "and {command} restore {number} declines it.",
        command=command,
        number=proposals[0].number,
    )
    return "\n".join(["````", *lines, "````", how])


def who_sees(public: bool) -> str:
    return tr("every chat sees these") if public else tr("trusted chats only")


def summary(drafted: "list[Entry]") -> str:
    rules = [entry for entry in drafted if entry.section in ("rules", "private_rules")]
    sources = dict.fromkeys(entry.source.partition(":")[0] for entry in drafted)
    return tr(
        "{facts} and {rules} from {sources}",
        facts=tr_count("{count} fact", "{count} facts", len(drafted) - len(rules)),
        rules=tr_count("{count} rule", "{count} rules", len(rules)),
        sources=", ".join(sources),
    )


def without_a_model(draft: Draft) -> str:
    return tr("Only the named fields were drafted, since no model answered. {cause}", cause=draft.no_model)


def chat(workspace: Workspace, session: Session, _args: str) -> str:
    """`/memory draft`. A chat cannot edit a file, so a first draft becomes proposals too."""
    if approval.approved_text(workspace) is None:
        draft = redraft(workspace)
        shown = files.read_text(workspace.core_file, MAX_BYTES) or ""
        approve_without(workspace, shown, list(waiting(workspace)), str(session.sender or core.chat.OPERATOR))
    else:
        draft = additions(workspace)
    proposals = propose(workspace, draft.entries, session.id)
    if proposals:
        said = listed(proposals, core.settling.CHAT_COMMAND)
    else:
        said = tr("Your files hold nothing to add to CORE.md.")
    return f"{said}\n{without_a_model(draft)}" if draft.no_model else said
