"""The solver, as a table. A new part is a file of its own and a line here.

`benchmarks/ablation.py` takes each line out in turn, and measures what it gains.
"""

from .deformations.base import Pose
from .deformations.kernels import Smooth
from .deformations.modes import Expression, Identity, Offset, Stretch
from .matching import Stage
from .motion.parting import part_for_markers
from .optimiser import Schedule
from .reviews import drop_unlike_colour, loosen_for_markers, loosen_for_target, restart_beneath_clutter
from .starts.rigid import (
    given_pose,
    inside_out_poses,
    kept_placement,
    marker_pose,
    searched_poses,
    upright_pose,
)
from .terms.anchors import MarkerTerm, PinTerm
from .terms.coverage import CoverageTerm
from .terms.features import FeatureTerm, pressed_by_clutter, redescending, unoccluded
from .terms.membrane import MembraneTerm

MARKERS = Stage("markers", sampling=0, scales=3, steps=4, steady=False, led=True)
# Colour waits until shape has brought the two close enough to tell whether it agrees.
COARSE = Stage("coarse", sampling=0, scales=3, steps=8, settled=0.008, steady=False, colour=False)
MIDDLE = Stage("middle", sampling=1, scales=3, steps=8, settled=0.003)
FINE = Stage("fine", sampling=2, scales=4, steps=6, settled=0.002)

# After the others, with the finished fit for markers.
UNMIXING = Stage("unmixing", sampling=0, scales=3, steps=3, led=True)

MATCHING = (COARSE, MIDDLE, FINE)
ALL = (MARKERS, *MATCHING)

SCHEDULE = Schedule(
    starts=(
        kept_placement,
        marker_pose,
        upright_pose,
        given_pose,
        searched_poses,
        inside_out_poses,
    ),
    stages=ALL,
    trial=MIDDLE,
    deformations={
        Offset: (),
        Expression: (MARKERS, MIDDLE, UNMIXING),  # while the pose is still far off, a guess would be lost
        Identity: (*ALL, UNMIXING),
        Stretch: (*ALL, UNMIXING),
        Smooth: (*ALL, UNMIXING),
        Pose: (*ALL, UNMIXING),
    },
    terms={
        FeatureTerm: MATCHING,
        CoverageTerm: (COARSE,),
        MarkerTerm: (*ALL, UNMIXING),
        PinTerm: ALL,
        MembraneTerm: ALL,
    },
    weighers={
        unoccluded: MATCHING,
        redescending: MATCHING,
        pressed_by_clutter: MATCHING,
    },
    reviews={
        part_for_markers: (MARKERS, COARSE),
        loosen_for_markers: (MARKERS,),
        loosen_for_target: (MIDDLE,),
        drop_unlike_colour: (MIDDLE,),
        restart_beneath_clutter: (FINE,),
    },
)


# For a part that the stages above have placed, seen at a finer scale.
CLOSER = (MIDDLE, FINE)
CLOSE_UP = Schedule(
    starts=(),
    stages=CLOSER,
    trial=MIDDLE,
    deformations={Expression: CLOSER, Smooth: CLOSER, Pose: CLOSER},
    terms={FeatureTerm: CLOSER, MarkerTerm: CLOSER},
    weighers={unoccluded: CLOSER, redescending: CLOSER},
    reviews={},
)
