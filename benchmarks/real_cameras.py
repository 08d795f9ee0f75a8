"""What the ONVIF link costs, and how soon a move goes out, with loopback cameras of which a tenth hang."""

import argparse
import asyncio
import logging
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from scheduler.live.onvif import Fleet
from scheduler.live.onvif.connections import Connections
from scheduler.site.model import View
from tests.onvif.dome import Dome
from tests.onvif.wiring import QUICK, wired_site


async def share_of_a_core(fleet, pan_dps, seconds=5):
    """The cameras answer from other threads, so this thread's time is the link's alone."""
    started_s, used_s = time.monotonic(), time.thread_time()
    while (elapsed_s := time.monotonic() - started_s) < seconds:
        for camera in fleet.cameras:
            fleet.command(camera, View(100 + pan_dps * elapsed_s, -20, 12))
        await asyncio.sleep(0.25)
    return (time.thread_time() - used_s) / elapsed_s


async def delay_s(fleet, camera, dome):
    started_s, moves = time.monotonic(), len(dome.moves)
    while len(dome.moves) == moves:
        fleet.command(camera, View(200, -20, 12))
        await asyncio.sleep(0.005)
    return time.monotonic() - started_s


async def measure(site, domes):
    fleet, well = Fleet(site), {name: dome for name, dome in domes.items() if not dome.hangs}
    await fleet.start()
    used_s = time.thread_time()
    await share_of_a_core(fleet, 0)
    advisory = await share_of_a_core(fleet, 0)
    for camera in domes:
        fleet.set_live(camera, True)
    await share_of_a_core(fleet, 0)
    still, following = await share_of_a_core(fleet, 0), await share_of_a_core(fleet, 5)
    request_s = (time.thread_time() - used_s) / sum(len(dome.requests) for dome in domes.values())
    delays_s = [await delay_s(fleet, name, dome) for name, dome in list(well.items())[:20]]
    assert fleet.unavailable().keys() == domes.keys() - well.keys()
    await fleet.stop()
    print(
        f"{len(domes)} cameras, share of one core: advisory {advisory:.0%}, live and still {still:.0%}, "
        f"all following {following:.0%}; {request_s * 1000:.2f} CPU ms a request\n"
        f"A new move reaches its camera in {np.median(delays_s) * 1000:.0f} ms (median), "
        f"{max(delays_s) * 1000:.0f} ms at most"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=100)
    logging.disable()
    domes = {f"c{number}": Dome(hangs=number % 10 == 9) for number in range(parser.parse_args().cameras)}
    with TemporaryDirectory() as folder:
        site = wired_site(Path(folder), domes, {name: getattr(Connections(), name) for name in QUICK})
        asyncio.run(measure(site, domes))


if __name__ == "__main__":
    main()
