from ..formats.conftest import aligned  # noqa: F401, TID252
