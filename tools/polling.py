"""Wait for a condition that another thread or process brings about."""

import time
from collections.abc import Callable
from typing import Any


def wait_until(condition: Callable[[], Any], timeout: float = 30) -> Any:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition is still false after {timeout} s")
        time.sleep(0.01)
    return result
