"""`densecorr bootstrap`."""

from argparse import Namespace
from contextlib import closing

from .console import Console
from .crew.team import team_for


def run(options: Namespace, console: Console) -> int:
    with closing(team_for("bootstrap_job", options, console)) as team:
        from .batch.bootstrap_run import bootstrap_all  # late, as in `warp`

        return bootstrap_all(options, team, console)
