"""What `brb import` makes of real cities' files, and how its time and memory grow with the incidents.

Each import is the whole command in a process of its own. The peer is pandas, only reading the same file
with its times and writing it again.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pandas as pd
import psutil
import shapely

from scheduler.site.folder import load_site

TIME_FORMAT = "%m/%d/%Y %I:%M:%S %p"
PEER = f"""
import sys, pandas
table = pandas.read_csv(sys.argv[1], parse_dates=["START_DT"], date_format="{TIME_FORMAT}")
table[["START_DT", "Longitude", "Latitude"]].to_csv(sys.argv[2], index=False)
"""
REAL_FILES = {
    "--cameras": ("calgary/cameras_*", "cameras/*"),
    "--incidents": ("calgary/incidents_*",),
    "--roads": ("calgary/roads_*", "osm/*"),
}


def measured(*arguments):
    """A Python process's output, its seconds of CPU, and its peak memory in MB."""
    cpu_s = peak_mb = 0
    with TemporaryFile() as output:
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                cpu_s, peak_mb = sum(process.cpu_times()[:2]), max(peak_mb, process.memory_info().rss / 1e6)
            time.sleep(0.02)
        if process.returncode:
            raise SystemExit(f"This failed: {arguments}")
        output.seek(0)
        return output.read(), cpu_s, peak_mb


def imported(site, option, file):
    output, cpu_s, peak_mb = measured("-m", "cli", "import", site, option, file, "--json")
    return json.loads(output), cpu_s, peak_mb


def real_files(data, folder):
    print(f"{'file':24} {'kept':>7} {'left out':>8} {'CPU s':>6}")
    for option, patterns in REAL_FILES.items():
        for file in (file for pattern in patterns for file in sorted(data.glob(pattern))):
            result, cpu_s, _ = imported(site := folder / file.name, option, file)
            found, remark = result["files"][0], ""
            if option == "--cameras":
                remark = f"{result['cameras_online']} online"
            elif option == "--roads":
                pieces_m = pd.read_csv(site / "imported" / "roads_pieces.csv")["length_m"]
                remark = f"{result['roads']:,} roads, {pieces_m.max() / pieces_m.sum():.1%} in one piece"
            print(f"{file.name:24} {found['kept']:7,} {len(found['left_out']):8,} {cpu_s:6.1f}  {remark}")


def write_incidents(path, count, site):
    """Made-up incidents along the site's roads, written as Calgary writes its own."""
    rng = np.random.default_rng(count)
    corners_m = shapely.get_coordinates(site.roads.lines)
    lon, lat = site.projection.to_lon_lat(rng.normal(rng.choice(corners_m, count), 20)).round(7).T
    times = pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 300_000_000, count), "s")
    columns = {"DESCRIPTION": "Two vehicle incident.", "START_DT": times.strftime(TIME_FORMAT)}
    pd.DataFrame(columns | {"Longitude": lon, "Latitude": lat, "id": np.arange(count)}).to_csv(
        path, index=False
    )


def growth(data, folder, counts):
    print(f"\n{'incidents':>10} {'CPU s':>6} {'MB':>6} {'pandas s':>9} {'MB':>6}  for each added row")
    file, before = folder / "incidents.csv", None
    for count in counts:
        imported(site := folder / str(count), "--roads", data / "calgary" / "roads_volumes_2018.csv")
        write_incidents(file, count, load_site(site))
        now = np.array([count, *imported(site, "--incidents", file)[1:]])
        _, peer_s, peer_mb = measured("-c", PEER, file, folder / "peer.csv")
        added = ""
        if before is not None:
            added = "{:.1f} µs, {:.0f} bytes".format(*1e6 * (now - before)[1:] / (count - before[0]))
        print(f"{count:10,} {now[1]:6.1f} {now[2]:6.0f} {peer_s:9.1f} {peer_mb:6.0f}  {added}")
        before = now


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with calgary/, cameras/, osm/")
    parser.add_argument("--incidents", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        real_files(arguments.data, Path(scratch))
        growth(arguments.data, Path(scratch), arguments.incidents)


if __name__ == "__main__":
    main()
