"""DenseCorr: dense correspondence between 3D meshes.

The add-on is imported late, so that `densecorr.core` works without Blender.
"""


def register() -> None:
    from .densecorr_addon import registration
    from .densecorr_addon.cli.main import run

    registration.register(run)


def unregister() -> None:
    from .densecorr_addon import registration

    registration.unregister()
