"""Makes the demo's simulated count feed: sensors.csv, counts_normal.csv and counts_today.csv.

python data/make_helsinki_counts.py data/helsinki
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from brb.files import staged_files
from brb.tables import write_csv
from scheduler.site.folder import load_site
from scheduler.site.model import Site

SENSORS = 8
FROM_CAMERA_M = (40, 90)
FIRST_DAY, TODAY, LAST_READING = "2025-04-16", "2025-05-14", "2025-05-14 19:00"
CROWD = np.array([60, 150, 260, 330])
"""The people who gather at the first sensor, in the day's last four readings."""


def choose_roads(site: Site) -> list[int]:
    """Named streets near a camera, spread over the site. The first is the quietest."""
    roads, middles = site.roads, shapely.centroid(site.roads.lines)
    cameras = shapely.MultiPoint([(camera.x_m, camera.y_m) for camera in site.cameras])
    apart_m = shapely.distance(middles, cameras)
    is_fit = (apart_m > FROM_CAMERA_M[0]) & (apart_m < FROM_CAMERA_M[1]) & (roads.level == 0)
    fit = np.flatnonzero(is_fit & (np.array(roads.names) != "") & (roads.length_m > 60))
    chosen = [fit[roads.benefit[fit].argmin()]]
    while len(chosen) < SENSORS:
        chosen.append(fit[shapely.distance(middles[fit], shapely.MultiPoint(middles[chosen])).argmax()])
    return chosen


def people_passing(times: pd.DatetimeIndex, rng: np.random.Generator) -> np.ndarray:
    """Commuter peaks on weekdays, and one broad afternoon at weekends."""
    hour = times.hour + times.minute / 60

    def peak(at_h: float, width_h: float) -> np.ndarray:
        return np.exp(-0.5 * ((hour.to_numpy() - at_h) / width_h) ** 2)

    weekday = 0.8 * peak(8.2, 1) + 0.55 * peak(12.5, 2.5) + 0.9 * peak(16.8, 1.6)
    shape = 0.04 + np.where(times.day_of_week < 5, weekday, 0.65 * peak(14.5, 3.5))
    mean = shape[:, None] * np.geomspace(120, 700, SENSORS)
    return rng.poisson(mean * rng.lognormal(0, 0.08, mean.shape))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    site = load_site(parser.parse_args().site)
    chosen = choose_roads(site)
    ids = [f"s{number}" for number in range(1, SENSORS + 1)]
    middles = shapely.line_interpolate_point(site.roads.lines[chosen], 0.5, normalized=True)
    lon, lat = site.projection.to_lon_lat(shapely.get_coordinates(middles)).round(7).T
    names = [f"{site.roads.names[road]} (simulated people counter)" for road in chosen]

    times = pd.date_range(FIRST_DAY, LAST_READING, freq="30min")
    counts = people_passing(times, np.random.default_rng(0))
    counts[-len(CROWD) :, 0] += CROWD
    feed = pd.DataFrame({"time": times.strftime("%Y-%m-%d %H:%M"), **dict(zip(ids, counts.T, strict=True))})
    with staged_files(site.folder) as scratch:
        write_csv(pd.DataFrame({"id": ids, "name": names, "lon": lon, "lat": lat}), scratch / "sensors.csv")
        write_csv(feed[times < TODAY], scratch / "counts_normal.csv")
        write_csv(feed[times >= TODAY], scratch / "counts_today.csv")


if __name__ == "__main__":
    main()
