"""Runs `brb serve` as a process of its own, on a loopback port. The server's benchmark uses it too."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

ROOT = Path(__file__).parents[2]


def until(condition, seconds=300):
    """The condition's first true value. The wait is long, for a loaded machine that has yet to compile."""
    deadline_s = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "it did not happen in time"
        time.sleep(0.05)
    return value


@contextmanager
def served(*arguments):
    with TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as output:
        command = [sys.executable, "-m", "cli", "serve", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)

        def said():
            return log.read_text(encoding="utf-8", errors="replace")

        try:
            until(lambda: "Ctrl-C" in said() or process.poll() is not None)
            assert process.poll() is None, said()
            yield SimpleNamespace(process=process, said=said, url=re.search(r"live at\s+(\S+)", said())[1])
        finally:
            process.terminate()
            process.wait(60)
