"""Sending an alert to a webhook or to OpenProject."""

import base64
import re
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from openclaw_memory.errors import Problem
from openclaw_memory.hookspecs.health import Alert
from openclaw_memory.system import http, keyfiles
from openclaw_memory.workspace import Workspace

from .settings import OpenProjectSettings

_TIMEOUT = 15
_ATTEMPTS = 4
_MAX_SUBJECT = 255
_MAX_DISCORD = 2000


def to_webhook(url: str, alert: Alert) -> None:
    """`text` is the field that Slack, Mattermost and Rocket.Chat show. Discord has a form of its own."""
    body = {"version": 1, "text": alert.text, **msgspec.to_builtins(alert)}
    path = urlsplit(url).path
    if re.fullmatch(r"/api/(v\d+/)?webhooks/\d+/[^/]+/?", path):
        text = alert.text.encode("utf-16-le")[: 2 * _MAX_DISCORD].decode("utf-16-le", "ignore")
        body = {"content": text, "allowed_mentions": {"parse": []}}  # an alert may quote "@everyone"
    status, _ = _request("POST", url, body)
    if status >= 300:
        raise Problem(f"The webhook at {urlsplit(url).hostname} answered HTTP {status}; check `alerts.webhook`.")


def to_openproject(workspace: Workspace, settings: OpenProjectSettings, alert: Alert) -> None:
    """A fault opens a work package; its clearing is added to the description, and sets `closed_status`."""
    api, key = _OpenProject(workspace, settings), f"health:work package:{alert.id}"
    if not alert.cleared:
        workspace.database.set(key, api.create(alert))
    elif number := workspace.database.get(key, int):
        api.close(number, alert)
        workspace.database.set(key, None)


class _OpenProject:
    def __init__(self, workspace: Workspace, settings: OpenProjectSettings) -> None:
        key = keyfiles.read(workspace.path(settings.token_file), "alerts.openproject.token_file")
        self._headers = {"Authorization": f"Basic {base64.b64encode(f'apikey:{key}'.encode()).decode()}"}
        self._settings = settings

    def create(self, alert: Alert) -> int:
        body = {"subject": f"{alert.agent}: {alert.title}"[:_MAX_SUBJECT], "description": {"raw": alert.report}}
        path = f"{quote(str(self._settings.project), safe='')}/work_packages"
        body |= _link("type", "types", self._settings.type)
        status, created = self._call("POST", f"workspaces/{path}", body, expected=404)
        if status == 404:  # releases that have no workspaces know only the address that is now deprecated
            _, created = self._call("POST", f"projects/{path}", body)
        return int(created["id"])

    def close(self, number: int, alert: Alert) -> None:
        """Each write needs the current `lockVersion`; 409 means that someone else wrote in between."""
        path, ending = f"work_packages/{number}", alert.report.rstrip().rpartition("\n")[2]
        for _ in range(_ATTEMPTS):
            status, current = self._call("GET", path, None, expected=404)
            if status == 404:
                return  # a person deleted it
            text = (current.get("description") or {}).get("raw") or ""
            description = {"raw": text if ending in text else f"{text.rstrip()}\n\n{ending}"}
            body = {"lockVersion": current["lockVersion"], "description": description}
            if (
                self._call("PATCH", path, body | _link("status", "statuses", self._settings.closed_status), 409)[0]
                != 409
            ):
                return
        raise Problem(f"OpenProject's work package {number} keeps changing; it will be tried again.")

    def _call(self, method: str, path: str, body: object, expected: int = 200) -> tuple[int, dict[str, Any]]:
        base = self._settings.url.rstrip("/").removesuffix("/api/v3")
        status, data = _request(method, f"{base}/api/v3/{path}", body, self._headers)
        if status == expected >= 300:
            return status, {}
        try:
            reply = msgspec.json.decode(data, type=dict[str, Any])
        except msgspec.MsgspecError:
            raise Problem(f"{base} answered HTTP {status} with no JSON; check `alerts.openproject.url`.") from None
        if status >= 300:
            raise Problem(f"OpenProject answered HTTP {status} ({reply.get('message')}); check `alerts.openproject`.")
        return status, reply


def _link(name: str, collection: str, number: int | None) -> dict[str, Any]:
    return {} if number is None else {"_links": {name: {"href": f"/api/v3/{collection}/{number}"}}}


def _request(method: str, url: str, body: object, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
    try:
        response = http.request(method, url, json=body, headers=headers, timeout=_TIMEOUT)
    except http.Unreachable as error:
        raise Problem(f"{error}; check `alerts`.") from None
    return response.status, response.body
