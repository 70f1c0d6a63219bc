"""What a person is shown of an adoption, and how they can change it."""

from msgspec import Struct

from openclaw_memory.core.model import TITLES
from openclaw_memory.errors import Problem
from openclaw_memory.language import tr

from . import lifting, spec
from .blueprint import Blueprint
from .lifting import Disagreement


class Choices(Struct):
    """How a person changed the proposal."""

    roles: dict[str, str] = {}
    prefer: dict[str, str] = {}
    """Whose value holds, by a fact's key; under "" for every fact."""
    headings: dict[str, str] = {}
    skip: tuple[str, ...] = ()


class Offer(Struct):
    """A change that is made only if a person agrees."""

    id: str
    text: str
    lines: list[str] = []
    accepted: bool = False


class Proposed(Struct):
    name: str
    title: str
    role: str
    sees: list[str]
    """Of Infrastructure and Access."""
    wiki: tuple[str, ...]
    headings: dict[str, str]
    secret_lines: tuple[int, ...]
    """Of its CORE.md. No block takes the secrets in them."""


class Review(Struct):
    agents: list[Proposed]
    lifted: dict[str, list[str]]
    """The lines that each company block gains."""
    limits: dict[str, list[str]]
    disagreements: list[Disagreement]
    offers: list[Offer]
    refused: dict[str, str]
    """Why an agent cannot be adopted."""


def check_choices(choices: Choices, base: Blueprint, names: list[str]) -> None:
    for name in (*choices.roles, *choices.skip, *set(choices.prefer.values()) - {lifting.COMPANY}):
        if name not in names:
            agents = ", ".join(names) or tr("none")
            raise Problem(
                tr(
                    "There is no agent `{name}` to adopt; this machine has {agents}.",
                    name=name[: spec.QUOTED_CHARS],
                    agents=agents,
                )
            )
    for role in choices.roles.values():
        base.spec.role(role)
    for kind in set(choices.headings.values()) - {*TITLES, "other"}:
        raise Problem(
            tr(
                "There is no section `{kind}`; choose from {titles} or other.",
                kind=kind[: spec.QUOTED_CHARS],
                titles=", ".join(TITLES),
            )
        )
