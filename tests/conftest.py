"""No test may touch the user's own Blender profile."""

import os
from tempfile import TemporaryDirectory

from hypothesis import settings

_profile = TemporaryDirectory(prefix="densecorr-profile-")
os.environ["BLENDER_USER_RESOURCES"] = _profile.name
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does


def pytest_unconfigure():
    _profile.cleanup()


settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
