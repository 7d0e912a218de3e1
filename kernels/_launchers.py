"""Keep threads from loading Triton's launchers at the same time.

Triton 3.6 builds a C module to launch each kernel, and gives them all one name. When Python loads one of their files a
second time, it writes that file's functions into the last module of that name, which another thread may be about to
read. That thread's kernel then gets the wrong launcher.
"""

import threading
from typing import Any

_lock = threading.Lock()


def load_launchers_in_turn(driver: Any) -> None:
    """Have the driver's class of launchers, if it has one, make one at a time. Kernels still compile side by side."""
    with _lock:
        plain: Any = getattr(driver, "launcher_cls", None)
        if not isinstance(plain, type) or hasattr(plain, "loads_in_turn"):
            return

        class InTurn(plain):  # type: ignore[misc, valid-type]
            loads_in_turn = True

            def __init__(self, *arguments: Any, **options: Any) -> None:
                with _lock:
                    super().__init__(*arguments, **options)

        driver.launcher_cls = InTurn
