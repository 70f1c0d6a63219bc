"""The parts of a message that are not to be kept: what a person marked as private, and what no person typed."""

import re

_PRIVATE_TAG = r"(?i)<\s*(/?)\s*private\s*>"  # <private>, </private>
_INJECTED = r"""(?sx)
    <!--\ *openclaw-memory:\w+\ start .*? (?: <!--\ *openclaw-memory:\w+\ end\ *--> | \Z )
    | <recalled-reference\  .*? (?: </recalled-reference> | \Z )
    | <<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>> .*? (?: <<<END_OPENCLAW_INTERNAL_CONTEXT>>> | \Z )
    | <(system[-_]reminder | user_info | [\w-]+-hook | ide_\w+ | local-command-\w+ | bash-\w+)> .*? </\1>
    | \[Request\ interrupted\ by\ user [^\]]* \]
"""

MASK = "[private]"


def split(text: str) -> tuple[str, list[str]]:
    """A text with each `<private>` part masked, and those parts. One that is never closed runs to the end."""
    if "<" not in text:  # spares a hook the compiling of the pattern
        return text, []
    kept = []
    hidden = []
    depth = 0
    done = 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        is_opening = not tag[1]
        if is_opening:
            depth += 1
            if depth == 1:
                kept += [text[done : tag.start()], MASK]
                done = tag.end()
        elif depth:
            depth -= 1
            if depth == 0:
                hidden.append(text[done : tag.start()])
                done = tag.end()
    if depth:
        hidden.append(text[done:])
    else:
        kept.append(text[done:])
    return "".join(kept), hidden


def without_injected(text: str) -> str:
    """A message without what we or a host added to it."""
    return re.sub(_INJECTED, "", text) if "<" in text or "[Request" in text else text
