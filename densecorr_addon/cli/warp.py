"""`densecorr warp`."""

from argparse import Namespace
from contextlib import closing

from .console import Console
from .crew.team import team_for
from .grammar.common import may_be_several


def run(options: Namespace, console: Console) -> int:
    with closing(team_for("warp_job", options, console, may_be_several(options.targets))) as team:
        from .batch.warp_run import warp_all  # late, so that scipy loads here and in the worker at once

        return warp_all(options, team, console)
