"""What people read in place of a lesson's stored kind and state, and of other stored words."""

from openclaw_memory.language import tr, tr_later

_KINDS = (tr_later("learned"), tr_later("gotcha"), tr_later("decision"))
_STATES = (
    tr_later("active"),
    tr_later("archived"),
    tr_later("shared"),
    tr_later("finding"),
    tr_later("held"),
    tr_later("replaced"),
    tr_later("retired"),
    tr_later("expired"),
    tr_later("removed"),
    tr_later("rejected"),
    tr_later("undone"),
    tr_later("forgotten"),
)
_INBOX_REASONS = {
    "promotion": tr_later("it could become a shared instruction"),
    "finding": tr_later("the agent found it out itself"),
    "outside": tr_later("it rests on outside content"),
    "conflict": tr_later("it contradicts CORE.md"),
    "lesson": tr_later("it contradicts an owner's lesson"),
    "member": tr_later("an owner must accept what a member says"),
}


def kind(stored: str) -> str:
    return tr(stored) if stored in _KINDS else stored


def state(stored: str) -> str:
    return tr(stored) if stored in _STATES else stored


def inbox_reason(stored: str) -> str:
    return tr(_INBOX_REASONS.get(stored, stored))
