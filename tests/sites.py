"""Small made-up sites for tests and benchmarks."""

import json
from itertools import product

import numpy as np
import pandas as pd
import shapely

from scheduler.site.folder import load_site


def street(road_id, start, end, **columns):
    """A row of roads.csv whose junctions are named after their positions."""
    ends = {side: "{:g}_{:g}".format(*point) for side, point in (("from", start), ("to", end))}
    return {"id": road_id, **ends, "geometry": shapely.LineString([start, end]).wkt, **columns}


def grid_streets(size, block_m=80, seed=0):
    rng = np.random.default_rng(seed)
    return [
        street(
            f"{kind}{i}-{j}",
            *[point[::order] for point in ((i * block_m, j * block_m), ((i + 1) * block_m, j * block_m))],
            name=f"{kind} {j}",
            benefit=round(rng.uniform(0.05, 1), 2),
        )
        for (kind, order), i, j in product((("Street", 1), ("Avenue", -1)), range(size - 1), range(size))
    ]


def grid_blocks(size, block_m=80, setback_m=10):
    return [
        shapely.box(i * block_m, j * block_m, (i + 1) * block_m, (j + 1) * block_m).buffer(-setback_m)
        for i, j in product(range(size - 1), repeat=2)
    ]


def scattered_cameras(count, extent_m, seed=0, **columns):
    spots = np.random.default_rng(seed).uniform(0, extent_m, (count, 2)).round(1)
    return [{"id": f"c{number}", "x": x, "y": y, **columns} for number, (x, y) in enumerate(spots)]


def write_site(folder, roads, cameras=(), settings="", obstacles=(), privacy=(), **tables):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "site.toml").write_text(f'format = 1\ncrs = "local"\n{settings}\n', encoding="utf-8")
    for name, rows in {"roads": roads, "cameras": cameras, **tables}.items():
        if len(rows):
            pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    for name, areas in {"obstacles": obstacles, "privacy": privacy}.items():
        if areas:
            features = [{"type": "Feature", "geometry": area.__geo_interface__} for area in areas]
            document = {"type": "FeatureCollection", "features": features}
            (folder / f"{name}.geojson").write_text(json.dumps(document), encoding="utf-8")
    return folder


def make_site(folder, *arguments, **options):
    return load_site(write_site(folder, *arguments, **options))
