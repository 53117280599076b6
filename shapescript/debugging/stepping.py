"""Makes pydevd, the tracer inside debugpy, step by `.ss` statements.

Its plugins cannot refuse a stop on Python 3.12 and later. Every stop does go through `set_suspend`
and then `do_wait_suspend`, and only the second has the frame. So a step's `set_suspend` is put off
until then, and dropped if the frame is not at a stop. The step then simply goes on.
"""

# pydevd can be imported only once debugpy has loaded it.
# mypy: disable-error-code="import-not-found"

import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from traceback import walk_stack
from types import FrameType
from typing import Any

import debugpy
from _pydevd_bundle import pydevd_comm_constants as commands

from shapescript.debugging.build import WRAPPER, is_at_stop
from shapescript.files import SUFFIX

_OVER = (commands.CMD_STEP_OVER, commands.CMD_STEP_OVER_MY_CODE)
_INTO = (commands.CMD_STEP_INTO, commands.CMD_STEP_INTO_MY_CODE)
_OUT = (commands.CMD_STEP_RETURN, commands.CMD_STEP_RETURN_MY_CODE)


def is_shapescript(frame: FrameType) -> bool:
    return frame.f_code.co_filename.endswith(SUFFIX)


class Stepper(threading.local):
    """`_origin` is the stack at the start of the step in progress, if that was in a `.ss` file."""

    _postponed: Callable[[], None] | None = None
    _origin: frozenset[FrameType] = frozenset()
    _enters_calls = False

    def __init__(self, debugger: Any) -> None:
        self._debugger = debugger
        self._suspend = partial(type(debugger).set_suspend, debugger)
        self._wait = partial(type(debugger).do_wait_suspend, debugger)

    def install(self) -> None:
        self._debugger.set_suspend = self._set_suspend
        self._debugger.do_wait_suspend = self._do_wait_suspend
        # Nearly every step passes through PyTorch, which is no news.
        self._debugger.notify_skipped_step_in_because_of_filters = lambda frame: None
        sys.breakpointhook = self._break
        if hasattr(os, "register_at_fork"):
            # A forked worker has no connection, so one that stopped would wait for ever.
            os.register_at_fork(
                after_in_child=partial(setattr, self._debugger, "pydb_disposed", True)
            )

    def _set_suspend(self, thread: Any, reason: int, *rest: Any, **options: Any) -> None:
        suspend = partial(self._suspend, thread, reason, *rest, **options)
        if reason in (*_OVER, *_INTO) and thread is threading.current_thread():
            self._postponed = suspend
        else:
            suspend()

    def _do_wait_suspend(
        self, thread: Any, frame: FrameType, event: str, *rest: Any, **options: Any
    ) -> None:
        suspend, self._postponed = self._postponed, None
        state = thread.additional_info
        if suspend:
            if not self._ends_step(frame, event):
                if event == "return" and state.pydev_step_cmd in _OVER:
                    state.pydev_step_stop = frame
                    self._debugger.set_trace_for_frame_and_parents(thread.ident, frame)
                return
            suspend()
        self._wait(thread, frame, event, *rest, **options)
        is_ours = state.pydev_step_cmd in (*_OVER, *_INTO, *_OUT) and is_shapescript(frame)
        self._origin = frozenset(one for one, _ in walk_stack(frame) if is_ours)
        self._enters_calls = state.pydev_step_cmd in _INTO
        caller = frame.f_back
        if state.pydev_step_cmd in _OUT and caller and caller.f_code.co_name == WRAPPER:
            state.pydev_step_stop = caller

    def _ends_step(self, frame: FrameType, event: str) -> bool:
        if self._origin:
            entered = [one for one, _ in walk_stack(frame) if one not in self._origin]
            # The first call of an `extern` imports its module.
            is_importing = any(one.f_code.co_name == "<module>" for one in entered)
            if is_importing or (entered and not self._enters_calls):
                return False
        return not is_shapescript(frame) or (event == "line" and is_at_stop(frame))

    def _break(self, *args: Any, **options: Any) -> None:
        """debugpy's own hook stops at the next line, which may be outside the function."""
        if self._debugger.pydb_disposed or not debugpy.is_client_connected():
            return
        thread = threading.current_thread()
        debugpy.trace_this_thread(False)
        try:
            self._set_suspend(thread, commands.CMD_SET_BREAK)
            self._do_wait_suspend(thread, sys._getframe(1), "line", None)
        finally:
            debugpy.trace_this_thread(True)
