"""Benefit from Calgary's 2016–19 incidents beside plain counts, as a forecast of its 2023–24 incidents."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shapely

from scheduler.site.history import like_shift, with_shift_benefit
from scheduler.site.importers.options import Options
from scheduler.site.importers.update import import_files
from scheduler.site.incidents import read_incidents

DRAWS = 5
OPTIONS = Options(timezone="America/Edmonton")


def counts_on(lines, points_m):
    """Each incident on its nearest road within 50 m, by GEOS, which the importer does not use for this."""
    _, line = shapely.STRtree(lines).query_nearest(shapely.points(points_m), 50, all_matches=False)
    return np.bincount(line, minlength=len(lines))


def shared_counts_on(lines, points_m):
    """Many incidents are recorded at a junction. Here its roads share them, which is a harder test."""
    points, tree = shapely.points(points_m), shapely.STRtree(lines)
    (near, _), distance_m = tree.query_nearest(points, 50, return_distance=True, all_matches=False)
    point, line = tree.query(points[near], "dwithin", distance_m + 0.02)
    return np.bincount(line, 1 / np.bincount(point)[point], len(lines))


def recorded_at(file, site):
    """The positions as the city published them."""
    return site.projection.to_metres(
        pd.read_csv(file).query("Latitude > 50")[["Longitude", "Latitude"]].to_numpy()
    )


def share_on_riskiest_tenth(risk_per_m, length_m, later_counts):
    """Pieces of equal risk share their incidents by length, as a random order would on average."""
    pieces = pd.DataFrame({"length_m": length_m, "count": later_counts}).groupby(-risk_per_m).sum().cumsum()
    return np.interp(0.1, *(np.r_[0, pieces[key] / pieces[key].iloc[-1]] for key in ("length_m", "count")))


def scores(site, past_file, later_counts, count=counts_on):
    roads = site.roads
    maps = roads.benefit, count(roads.lines, recorded_at(past_file, site))
    return [share_on_riskiest_tenth(risk / roads.length_m, roads.length_m, later_counts) for risk in maps]


def compare_shifts(site, later):
    roads, past = site.roads, read_incidents(site)
    for hour in (6, 14, 22):
        start = pd.Timestamp(f"2024-03-05 {hour}:00", tz=site.settings.timezone)
        counts = counts_on(roads.lines, later.points_m[like_shift(later.times, start, 8)[1]])
        alone = counts_on(roads.lines, past.points_m[like_shift(past.times, start, 8)[1]])
        maps = with_shift_benefit(site, start, 8).roads.benefit, roads.benefit, alone
        shares = [share_on_riskiest_tenth(risk / roads.length_m, roads.length_m, counts) for risk in maps]
        print(
            "Weekday shift from {:02}:00: shift's map {:.3f}, all-hours map {:.3f}, the shift's counts alone "
            "{:.3f}".format(hour, *shares)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds calgary/")
    city = parser.parse_args().data / "calgary"
    roads_file, past_file = city / "roads_volumes_2018.csv", city / "incidents_to_2019.csv"
    line = "{}: benefit {:.3f}, plain counts {:.3f}"
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        site, _ = import_files(folder / "all", roads_file, incidents=[past_file], options=OPTIONS)
        later_site, _ = import_files(
            folder / "later", incidents=[city / "incidents_2023.csv"], options=OPTIONS
        )
        later = read_incidents(replace(later_site, projection=site.projection))
        later_m = recorded_at(city / "incidents_2023.csv", site)
        later_counts, shared = (count(site.roads.lines, later_m) for count in (counts_on, shared_counts_on))
        print(line.format("Full history (target 0.528)", *scores(site, past_file, later_counts)))
        print(line.format("The same, junctions shared", *scores(site, past_file, shared, shared_counts_on)))
        compare_shifts(site, later)

        past = pd.read_csv(past_file, dtype=str)
        without_volumes = replace(OPTIONS, columns=["value="])
        for label, options in (("target 0.37", OPTIONS), ("without traffic volumes", without_volumes)):
            results = []
            for seed in range(DRAWS):
                past.sample(1000, random_state=seed).to_csv(drawn := folder / "drawn.csv", index=False)
                site, _ = import_files(
                    folder / f"{label} {seed}", roads_file, incidents=[drawn], options=options
                )
                results.append(scores(site, drawn, later_counts))
            print(line.format(f"1,000 incidents, mean of {DRAWS} draws ({label})", *np.mean(results, axis=0)))


if __name__ == "__main__":
    main()
