"""Compiles hot loops with numba, cached on disk."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on first use. It releases the GIL, so threads can share the cores."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        dispatcher.enable_caching()  # beside the source, or if that is read-only, in the user's cache folder
    except RuntimeError:
        _notice.how_often = "No folder can hold it, so this happens every time: set NUMBA_CACHE_DIR to one."
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _CompilationNotice(event.Listener):
    """Says once that compilation is under way. Loading from the cache fires no event."""

    said = False
    how_often = "This happens once."

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("brb").info("Compiling fast code for this machine. %s", self.how_often)

    def on_end(self, _: event.Event) -> None:
        pass


_notice = _CompilationNotice()
event.register("numba:compile", _notice)
