"""Where a command's tasks run."""

from argparse import Namespace
from pathlib import Path

from ..console import Console
from .alone import Alone
from .local import Crew
from .protocol import Brief, Team


def team_for(job: str, options: Namespace, console: Console, several: bool = True) -> Team:
    shared = {name: value for name, value in vars(options).items() if name not in ("targets", "fault")}
    brief = Brief(job, shared, Path.cwd())
    if options.scheduler:
        from .cluster import Cluster  # late, since it loads the core

        return Cluster(brief, options.scheduler, console)
    return Crew(brief, options.jobs) if several else Alone(brief, console)
