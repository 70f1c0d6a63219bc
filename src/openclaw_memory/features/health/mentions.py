"""Whether a text in CORE.md speaks of a fact, in any word form; and so whether a failure is a known issue."""

from openclaw_memory.core.model import Core, Fact
from openclaw_memory.hookspecs.health import Finding
from openclaw_memory.language import tr
from openclaw_memory.text import literals
from openclaw_memory.text.words import fold, stems


def named(text: str, facts: list[Fact]) -> list[Fact]:
    """The facts whose key a text holds. "Wiki token" in the text does not name the fact "Wiki" as well."""
    rest = _phrase(literals.without_urls(text))
    mentioned = []
    keys = {fact: _phrase(fact.key) for fact in facts}
    for key in sorted(set(keys.values()), key=len, reverse=True):
        if key.strip() and key in rest:
            mentioned += [fact for fact in facts if keys[fact] == key]
            rest = rest.replace(key, " | ")
    return mentioned


def excuse(core: Core, finding: Finding, fact: Fact, *names: str) -> Finding:
    """A failure becomes a warning when a known issue names its fact, or one of the host names or paths."""
    for issue in core.items("issues"):
        holds_a_name = any(literals.holds(fold(issue), fold(name)) for name in names)
        if holds_a_name or fact in named(issue, _subjects(core)):
            return _known(finding)
    return finding


def excuse_by_name(core: Core, finding: Finding) -> Finding:
    """The same for a plugin's finding, such as "wiki key". A name of one word would match by accident."""
    name = _phrase(finding.name)
    listed = len(name.split()) > 1 and any(name in _phrase(issue) for issue in core.items("issues"))
    return _known(finding) if listed else finding


def _known(finding: Finding) -> Finding:
    remark = tr("It is listed under Known issues.")
    return Finding(finding.name, "warn", f"{finding.message} {remark}", finding.fix)


def _subjects(core: Core) -> list[Fact]:
    return core.facts("infrastructure", "services", "access", "map", "other")


def _phrase(text: str) -> str:
    """Stems with a space at each end, so that `in` matches only whole words."""
    return f" {' '.join(stems(text))} "
