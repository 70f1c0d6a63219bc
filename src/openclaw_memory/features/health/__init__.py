"""Health makes memory's silent faults loud: checks, alerts, the quiz, the guardian of jobs, `status` and the report.

Start with `preflight`, which gathers every plugin's findings; health's own come from `file_checks`, `hook_checks`,
`services` and `leaks`. `scheduled` runs it unasked and turns failures into `incidents`, which `alerts` sends to people
and `notices` tells the agent. `overview` is `status`, and `report` is the HTML page.
"""

from typing import TYPE_CHECKING

from openclaw_memory import lazy

if TYPE_CHECKING:
    from . import (
        alert_targets,
        alerts,
        causes,
        context_size,
        file_checks,
        grading,
        guardian,
        hook_checks,
        incidents,
        leaks,
        notices,
        overview,
        preflight,
        questions,
        quiz,
        report,
        scheduled,
        services,
        settings,
    )
else:
    __getattr__ = lazy.submodules(__name__)
