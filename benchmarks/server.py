"""Five frames a second of 5,000 targets, posted to `brb serve` with 1,000 cameras.

Consoles poll the state and a program reads the stream meanwhile. A frame's delay counts from when it was due,
so a server that falls behind cannot hide it. One target in a hundred is replaced each second.
"""

import argparse
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import psutil
from pydantic_core import to_json

from scheduler.live.accounts import Accounts
from scheduler.live.roles import Role
from scheduler.live.store import Store
from tests.live.serving import served, until
from tests.sites import grid_streets, write_site

CAMERAS, TARGETS, FRAME_S, CONSOLE_POLL_S = 1000, 5000, 0.2, 0.25
JUNCTIONS_A_SIDE, BLOCK_M = 21, 250
SIDE_M = (JUNCTIONS_A_SIDE - 1) * BLOCK_M
LIFE_S, WARM_UP_S = 100, 3
MB = 1e6


def write_city(folder):
    """A 5 km grid of streets, with cameras at the kerb."""
    rng = np.random.default_rng(0)
    spots_m = np.column_stack(
        [rng.uniform(0, SIDE_M, CAMERAS), rng.integers(JUNCTIONS_A_SIDE, size=CAMERAS) * BLOCK_M + 8.0]
    )
    cameras = [{"id": f"c{n}", "x": x, "y": y} for n, (x, y) in enumerate(rng.permuted(spots_m, axis=1))]
    return write_site(folder, grid_streets(JUNCTIONS_A_SIDE, BLOCK_M), cameras, "[patrol]\nunits = 8")


class Traffic:
    """Walkers, cyclists and cars that go up and down the streets."""

    def __init__(self):
        rng = np.random.default_rng(1)
        self.priority = rng.integers(1, 4, TARGETS)
        self.speed_mps = np.array([0, 11, 5, 1.4])[self.priority] * rng.uniform(0.7, 1.3, TARGETS)
        self.start_m, self.age_s = rng.uniform(0, 2 * SIDE_M, TARGETS), rng.uniform(0, LIFE_S, TARGETS)
        self.street, self.runs_east = rng.integers(1000, size=TARGETS), rng.random(TARGETS) < 0.5

    def at(self, time_s):
        life = ((self.age_s + time_s) // LIFE_S).astype(int)
        along_m = np.abs((self.start_m + self.speed_mps * time_s) % (2 * SIDE_M) - SIDE_M).round(2)
        across_m = (self.street + life) % JUNCTIONS_A_SIDE * BLOCK_M
        x, y = np.where(self.runs_east, [along_m, across_m], [across_m, along_m])
        columns = (life * TARGETS + np.arange(TARGETS), x, y, self.priority)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [{"id": f"t{name}", "x": x, "y": y, "priority": priority} for name, x, y, priority in rows]


def poll_state(connect, is_done):
    delays_s = []
    with connect() as client:
        while not is_done.wait(max(CONSOLE_POLL_S - sum(delays_s[-1:]), 0.05)):
            started_s = time.perf_counter()
            client.get("/api/state").raise_for_status()
            delays_s.append(time.perf_counter() - started_s)
    return delays_s


def report_incidents(connect, is_done, every_s):
    """How long each new plan took, of those that were finished."""
    delays_s = []
    with connect() as client:
        while not is_done.wait(every_s if delays_s else WARM_UP_S):
            started_s = time.perf_counter()
            client.post("/api/incidents", json={"x": BLOCK_M * len(delays_s) % SIDE_M, "y": SIDE_M / 2})
            while not (is_done.wait(1) or client.get("/api/state").json()["planning"] == ""):
                pass
            if not is_done.is_set():
                delays_s.append(time.perf_counter() - started_s)
    return delays_s


def count_streamed(connect, is_done):
    with connect() as client, client.stream("GET", "/api/assignments/stream") as stream:
        lines = itertools.takewhile(lambda _: not is_done.is_set(), stream.iter_lines())
        return sum(line.startswith("data:") for line in lines)


def post_frames(client, server, seconds):
    """For each frame: its delay, the cameras assigned, and the server's memory and CPU time."""
    traffic, rows, first_s = Traffic(), [], time.perf_counter() + FRAME_S
    for number in range(round(seconds / FRAME_S)):
        targets, due_s = to_json(traffic.at(number * FRAME_S)), first_s + number * FRAME_S
        time.sleep(max(due_s - time.perf_counter(), 0))
        body = b'{"time": %f, "targets": %b}' % (time.time(), targets)
        answer = client.post("/api/targets", content=body, headers={"Content-Type": "application/json"})
        delay_s, tick = time.perf_counter() - due_s, answer.raise_for_status().json()
        assert tick["targets"] == TARGETS and not tick["repeated"]
        rows.append(
            (delay_s, len(tick["assignments"]), server.memory_info().rss, sum(server.cpu_times()[:2]))
        )
    return np.array(rows[round(WARM_UP_S / FRAME_S) :]).T


def spread(delays_s):
    return "p50 {:.0f} ms, p99 {:.0f} ms, worst {:.0f} ms".format(
        *np.percentile(delays_s, [50, 99, 100]) * 1000
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--consoles", type=int, default=1)
    parser.add_argument("--incident-s", type=float, help="Report an incident this long after each new plan")
    parser.add_argument("--data", help="Not needed: the city is made up")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        with Store(folder := write_city(Path(scratch))) as store:
            token = Accounts(store).add_token("benchmark", "feed", Role.OPERATOR).token
        with served(folder) as running, ThreadPoolExecutor(options.consoles + 2) as pool:

            def connect():
                headers = {"Authorization": f"Bearer {token}"}
                return httpx2.Client(base_url=running.url, headers=headers, timeout=120, trust_env=False)

            client, started_s, is_done = connect(), time.perf_counter(), threading.Event()
            until(lambda: client.get("/api/plan").is_success, 1800)
            print(f"First plan after {time.perf_counter() - started_s:.0f} s", flush=True)
            client.post("/api/targets", json={"time": time.time(), "targets": Traffic().at(0)})  # compiles
            consoles = [pool.submit(poll_state, connect, is_done) for _ in range(options.consoles)]
            streamed, server = (
                pool.submit(count_streamed, connect, is_done),
                psutil.Process(running.process.pid),
            )
            incidents = options.incident_s and pool.submit(
                report_incidents, connect, is_done, options.incident_s
            )
            try:
                delays_s, assigned, memory, cpu_s = post_frames(
                    client, server, 60 * options.minutes + WARM_UP_S
                )
            finally:
                is_done.set()
        tenths = " ".join(f"{np.median(part) / MB:.0f}" for part in np.array_split(memory, 10))
        print(f"{len(delays_s):,} frames; {assigned.mean():.0f} of {CAMERAS:,} cameras busy")
        print(f"POST /api/targets: {spread(delays_s)}; {(delays_s > FRAME_S).sum()} took over {FRAME_S} s")
        if consoles:
            print(f"GET /api/state:    {spread(np.concatenate([each.result() for each in consoles]))}")
        if incidents:
            print(f"A new plan after each incident, s: {np.round(incidents.result()).tolist()}")
        print(f"Server CPU: {1000 * np.diff(cpu_s).mean():.0f} ms a frame, consoles and stream included")
        print(f"Server memory in each tenth of the run, MB: {tenths}")
        stored_mb = (folder / "room.sqlite").stat().st_size / MB
        print(f"Assignments streamed: {streamed.result():,}. Database: {stored_mb:.1f} MB")


if __name__ == "__main__":
    main()
