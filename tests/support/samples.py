"""Made-up facts and sessions."""

import time

CORE = """\
# CORE.md

## Identity
- Name: Ada
- Role: DevOps engineer

## Hard rules
- Never restart production on a Friday.

## Team
- Owner: Grace

## Infrastructure
- Server 1: 192.0.2.10
- Server 2: 192.0.2.20

## Services
- Wiki: https://wiki.example.test

## Access
- Wiki token: `shared/WIKI_TOKENS.md`

## Knowledge map
- Standards: the wiki, under standards

## Known issues
- The backup disk rattles.
"""
PUBLIC_FACTS = ["Name: Ada", "Role: DevOps engineer", "on a Friday", "Owner: Grace", "wiki.example.test"]
PRIVATE_FACTS = ["192.0.2.10", "192.0.2.20", "WIKI_TOKENS", "backup disk rattles"]

OWNER = {"id": "main", "kind": "direct"}
STRANGER = {"id": "dm-7", "kind": "direct", "sender": "telegram:7"}
GROUP = {"id": "group-5", "kind": "group", "sender": "telegram:7", "chat": "telegram:-5"}


class Clock:
    """Stands still at the real time until a test moves it."""

    def __init__(self):
        self.now = time.time()

    def __call__(self):
        return self.now
