from ..formats.asr.conftest import error_ms, lighthouse, live, plain, transcribe  # noqa: F401, TID252
