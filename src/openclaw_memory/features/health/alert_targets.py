"""Sending an alert to a webhook or to OpenProject."""

import base64
import re
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Alert
from openclaw_memory.language import tr
from openclaw_memory.system import http, keyfiles
from openclaw_memory.workspace import Workspace

from .alerts import last_line
from .settings import OpenProjectSettings

_TIMEOUT_SECONDS = 15
_ATTEMPTS = 4
_MAX_SUBJECT = 255
_MAX_DISCORD = 2000
"""UTF-16 units, of two bytes each."""
_DISCORD_PATH = r"/api/(v\d+/)?webhooks/\d+/[^/]+/?"  # /api/webhooks/123/TOKEN


def to_webhook(url: str, alert: Alert) -> None:
    """`text` is the field that Slack, Mattermost and Rocket.Chat show. Discord has a form of its own."""
    body = {"version": 1, "text": alert.text, **msgspec.to_builtins(alert)}
    address = urlsplit(url)
    if re.fullmatch(_DISCORD_PATH, address.path):
        text = alert.text.encode("utf-16-le")[: 2 * _MAX_DISCORD].decode("utf-16-le", "ignore")
        body = {"content": text, "allowed_mentions": {"parse": []}}  # an alert may quote "@everyone"
    status, _ = _request("POST", url, body)
    if not _is_success(status):
        raise Problem(
            tr(
                "The webhook at {host} answered HTTP {status}; check `alerts.webhook`.",
                host=address.hostname,
                status=status,
            )
        )


def to_openproject(workspace: Workspace, settings: OpenProjectSettings, alert: Alert) -> None:
    """A fault opens a work package; its clearing is added to the description, and sets `closed_status`."""
    api = _OpenProject(workspace, settings)
    key = f"health:work package:{alert.id}"
    if not alert.cleared:
        workspace.database.set(key, api.create(alert))
    elif number := workspace.database.get(key, int):
        api.close(number, alert)
        workspace.database.set(key, None)


class _OpenProject:
    def __init__(self, workspace: Workspace, settings: OpenProjectSettings) -> None:
        key = keyfiles.read(workspace.path(settings.token_file), "alerts.openproject.token_file")
        credentials = base64.b64encode(f"apikey:{key}".encode()).decode()
        self._headers = {"Authorization": f"Basic {credentials}"}
        self._settings = settings

    def create(self, alert: Alert) -> int:
        body = {"subject": f"{alert.agent}: {alert.title}"[:_MAX_SUBJECT], "description": {"raw": alert.report}}
        path = f"{quote(str(self._settings.project), safe='')}/work_packages"
        body |= _link("type", "types", self._settings.type)
        status, created = self._call("POST", f"workspaces/{path}", body, tolerated=HTTPStatus.NOT_FOUND)
        if status == HTTPStatus.NOT_FOUND:  # older releases know only the address that is now deprecated
            _, created = self._call("POST", f"projects/{path}", body)
        return int(created["id"])

    def close(self, number: int, alert: Alert) -> None:
        """Each write needs the current `lockVersion`; a conflict means that someone else wrote in between."""
        path = f"work_packages/{number}"
        for _ in range(_ATTEMPTS):
            status, current = self._call("GET", path, None, tolerated=HTTPStatus.NOT_FOUND)
            if status == HTTPStatus.NOT_FOUND:
                return  # a person deleted it
            text = (current.get("description") or {}).get("raw") or ""
            if last_line(alert) not in text:
                text = f"{text.rstrip()}\n\n{last_line(alert)}"
            body = {"lockVersion": current["lockVersion"], "description": {"raw": text}}
            body |= _link("status", "statuses", self._settings.closed_status)
            status, _reply = self._call("PATCH", path, body, tolerated=HTTPStatus.CONFLICT)
            if status != HTTPStatus.CONFLICT:
                return
        raise Problem(tr("OpenProject's work package {number} keeps changing; it will be tried again.", number=number))

    def _call(self, method: str, path: str, body: object, tolerated: int | None = None) -> tuple[int, dict[str, Any]]:
        """The status and the reply. Any error but the `tolerated` one raises `Problem`."""
        base = self._settings.url.rstrip("/").removesuffix("/api/v3")
        status, data = _request(method, f"{base}/api/v3/{path}", body, self._headers)
        if status == tolerated:
            return status, {}
        try:
            reply = msgspec.json.decode(data, type=dict[str, Any])
        except msgspec.MsgspecError:
            message = tr(
                "{url} answered HTTP {status} with no JSON; check `alerts.openproject.url`.", url=base, status=status
            )
            raise Problem(message) from None
        if not _is_success(status):
            raise Problem(
                tr(
                    "OpenProject answered HTTP {status} ({cause}); check `alerts.openproject`.",
                    status=status,
                    cause=reply.get("message"),
                )
            )
        return status, reply


def _is_success(status: int) -> bool:
    return status < HTTPStatus.MULTIPLE_CHOICES


def _link(name: str, collection: str, number: int | None) -> dict[str, Any]:
    return {} if number is None else {"_links": {name: {"href": f"/api/v3/{collection}/{number}"}}}


def _request(method: str, url: str, body: object, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
    try:
        response = http.request(method, url, json=body, headers=headers, timeout=_TIMEOUT_SECONDS)
    except http.Unreachable as error:
        raise Problem(tr("{cause}; check `alerts`.", cause=error)) from None
    return response.status, response.body
