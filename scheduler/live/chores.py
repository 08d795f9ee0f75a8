"""Work that is repeated on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from brb.errors import InputError
from scheduler.live.refusals import Closing

_STOP_WAIT_S = 3


class Chore:
    """A failure is reported once and kept in `problem`, and the work is tried again."""

    def __init__(self, name: str, work: Callable[[], object], pause_s: float) -> None:
        self.problem = ""
        self._name, self._work, self._pause_s = name, work, pause_s
        self._is_stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopping.set()
        self._thread.join(_STOP_WAIT_S)

    def _repeat(self) -> None:
        while not self._is_stopping.is_set():
            try:
                self._work()
                self.problem = ""
            except Closing:
                return
            except Exception as error:
                cause = error if isinstance(error, InputError) else repr(error)
                if (problem := f"{self._name} failed: {cause}") != self.problem:
                    logging.getLogger("brb").error("%s", problem, exc_info=cause is not error)
                    self.problem = problem
            self._is_stopping.wait(self._pause_s)
