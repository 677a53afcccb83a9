"""Run a node as a process: signals end it cleanly, and a user's error is one line."""

import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from cloudattention_core.errors import InputError

SpinOnce = Callable[[float], None]  # handles one event, with this timeout in seconds


def run_node(module_name: str, class_name: str) -> int:
    """Create a node of this class, call its `run(spin_once)`, and always its `close()`."""
    _set_signal_handler(
        lambda *_: os._exit(0)
    )  # imports take seconds, and nothing needs saving yet
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        node_class = getattr(importlib.import_module(module_name), class_name)
    except ModuleNotFoundError as error:
        remedy = "source ROS 2 and activate the environment that has the package's requirements"
        return _report_error(f"{sys.executable} cannot import {error.name}; {remedy}")

    is_spinning = False
    is_stopping = False

    def request_stop(*_: Any) -> None:
        nonlocal is_stopping
        was_stopping = is_stopping
        is_stopping = True
        if not (was_stopping or is_spinning):  # interrupt the loading of a model, but no callback
            raise KeyboardInterrupt

    def spin_once(timeout: float) -> None:
        nonlocal is_spinning
        is_spinning = True
        if is_stopping:
            raise KeyboardInterrupt
        executor.spin_once(timeout_sec=timeout)

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    node = None
    try:
        _set_signal_handler(request_stop)
        node = node_class()
        executor.add_node(node)
        node.run(spin_once)
    except KeyboardInterrupt:
        pass
    except (InputError, OSError) as error:
        return _report_error(str(error))
    finally:
        _set_signal_handler(signal.SIG_IGN)  # launch's second signal must not truncate a bag
        if node:
            node.close()
            node.destroy_node()
        rclpy.try_shutdown()
    return 0


def _set_signal_handler(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, handler)


def _report_error(reason: str) -> int:
    print(f"cloudattention: {reason}", file=sys.stderr)
    return 1
