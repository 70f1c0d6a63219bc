"""What CORE.md says, once parsed."""

from msgspec import Struct

from openclaw_memory.language import tr, tr_count
from openclaw_memory.text import literals

TITLES = {
    "identity": ("Identity", "Личность"),
    "rules": ("Hard rules", "Жёсткие правила"),
    "team": ("Team", "Команда"),
    "infrastructure": ("Infrastructure", "Инфраструктура"),
    "services": ("Services", "Сервисы"),
    "access": ("Access", "Доступы"),
    "map": ("Knowledge map", "Карта знаний"),
    "issues": ("Known issues", "Известные проблемы"),
}
PUBLIC = frozenset({"identity", "rules", "team", "services", "map"})
MAX_BYTES = 2**20
NOT_HERE = ("(not on this machine)", "(не на этой машине)")
"""After a path, tells the agent and pre-flight not to look for it here."""


class Fact(Struct, frozen=True):
    """A `- Key: value` item or a table row, whose first cell is the key. Bold is removed; backticks are kept."""

    key: str
    value: str
    line: int

    @property
    def plain(self) -> str:
        return self.value.replace("`", "")


class Section(Struct, frozen=True):
    kind: str
    """A key of `TITLES`, or `other`."""
    title: str
    public: bool
    line: int
    body: str
    """The section as written, without its heading, comments, unfilled lines and secrets."""
    facts: tuple[Fact, ...] = ()
    items: tuple[str, ...] = ()
    """Every list item, facts included: the rules, the known issues."""
    subheading: str = ""
    """Set for a part of a public section that is a section of its own, because it or the part before is private."""

    @property
    def text(self) -> str:
        title = f"{self.title}: {self.subheading}" if self.subheading else self.title
        return f"## {title}\n{self.body}" if title else self.body


class Core(Struct, frozen=True):
    sections: tuple[Section, ...] = ()
    """In file order; empty ones are left out."""
    secret_lines: tuple[int, ...] = ()

    def facts(self, *kinds: str) -> list[Fact]:
        """The facts of these kinds of section, or of all."""
        return [fact for section in self.sections if not kinds or section.kind in kinds for fact in section.facts]

    def items(self, kind: str) -> list[str]:
        return [item for section in self.sections if section.kind == kind for item in section.items]

    @property
    def name(self) -> str | None:
        return self._identity("name", "имя")

    @property
    def role(self) -> str | None:
        return self._identity("role", "роль", "должность")

    def summary(self) -> str:
        """Such as "12 facts and 1 rule"."""
        facts = tr_count("{count} fact", "{count} facts", len(self.facts()))
        rules = tr_count("{count} rule", "{count} rules", len(self.items("rules")))
        return tr("{facts} and {rules}", facts=facts, rules=rules)

    def paths(self, *kinds: str) -> list[tuple[Fact, str]]:
        """The local files and folders that facts name, as written; `Workspace.path` resolves them."""
        return [(fact, path) for fact in self.facts(*kinds) for path in literals.local_paths(fact.value)]

    def _identity(self, *keys: str) -> str | None:
        return next((fact.plain for fact in self.facts("identity") if fact.key.casefold() in keys), None)
