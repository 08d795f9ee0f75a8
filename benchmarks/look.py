"""Calgary's 2023 incidents, replayed: the picture that `brb look` gets beside the nearest camera's."""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from pyproj import Geod

from scheduler.cameras.look import Lookout
from scheduler.site.importers.options import Options
from scheduler.site.importers.update import import_files

RANGES_M = (200, 500, 1000)


def nearest_cameras(site, lon_lat):
    """On the ellipsoid, without the site's projection: each incident's nearest camera, and how far it is."""
    cameras = site.projection.to_lon_lat(np.array([(camera.x_m, camera.y_m) for camera in site.cameras]))
    ends = np.broadcast_arrays(*lon_lat.T[:, :, None], *cameras.T[:, None, :])
    distances_m = Geod(ellps="WGS84").inv(*ends)[2]
    return [site.cameras[row].id for row in distances_m.argmin(axis=1)], distances_m.min(axis=1)


def replay(site, lon_lat, nearest):
    """The nearest camera is aimed and zoomed as well as the best one, so only the choice differs."""
    lookout, rows = Lookout(site), []
    for spot_m, camera in zip(site.projection.from_lon_lat(lon_lat).tolist(), nearest, strict=True):
        started_s = time.perf_counter()
        offers = lookout.rank(tuple(spot_m)).offers
        elapsed_s, quality = (
            time.perf_counter() - started_s,
            {offer.camera: offer.quality for offer in offers},
        )
        rows.append((len(offers), offers[0].quality if offers else 0, quality.get(camera, 0), elapsed_s))
    return pd.DataFrame(rows, columns=["offers", "look", "nearest", "elapsed_s"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds calgary/")
    city = parser.parse_args().data / "calgary"
    with TemporaryDirectory() as folder:
        site, _ = import_files(
            Path(folder, "site"),
            city / "roads_volumes_2018.csv",
            [city / "cameras_2020.csv"],
            options=Options(timezone="America/Edmonton"),
        )
    lon_lat = pd.read_csv(city / "incidents_2023.csv")[["Longitude", "Latitude"]].to_numpy()
    nearest, distances_m = nearest_cameras(site, lon_lat)
    table = {}
    for range_m in RANGES_M:
        cameras = tuple(replace(camera, range_m=range_m) for camera in site.cameras)
        results = replay(replace(site, cameras=cameras), lon_lat, nearest)
        seen, choices = results.query("offers > 0"), results.query("offers > 1")
        table[f"range {range_m} m"] = {
            "no camera sees": f"{1 - len(seen) / len(results):.1%}",
            "none in range, by geodesic": f"{np.mean(distances_m > range_m):.1%}",
            "quality where seen: look": f"{seen.look.mean():.3f}",
            "  nearest camera": f"{seen.nearest.mean():.3f}",
            "incidents with a choice": len(choices),
            "  look": f"{choices.look.mean():.3f}",
            "  nearest": f"{choices.nearest.mean():.3f}",
            "  look does better in": int((choices.look > choices.nearest).sum()),
            "ms a seen spot, median": f"{seen.elapsed_s.median() * 1000:.2f}",
        }
    print(f"{len(lon_lat):,} incidents, {len(site.cameras)} cameras\n{pd.DataFrame(table)}")


if __name__ == "__main__":
    main()
