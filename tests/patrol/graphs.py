"""Made-up road networks for tests and benchmarks, built without touching the disk."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from scheduler.patrol.planner import PatrolPlanner
from scheduler.site.model import Roads, Site
from scheduler.site.projection import Projection
from scheduler.site.settings import Settings, parse_settings


def site_of(ends, length_m, *, oneway=False, benefit=1.0, speed_mps=np.nan, banned=(), **settings):
    """Junction k is named nk, and road k is rk."""
    ends, count = np.array(ends, dtype=np.int64), len(ends)

    def column(values, kind):
        return np.broadcast_to(values, count).astype(kind)

    roads = Roads(
        tuple(f"r{road}" for road in range(count)),
        ("",) * count,
        tuple(f"n{junction}" for junction in range(ends.max() + 1)),
        ends[:, 0].copy(),
        ends[:, 1].copy(),
        column(length_m, float),
        column(oneway, bool),
        column(benefit, float),
        column(speed_mps, float),
        column(0, np.int64),
        column(None, object),
        np.array(banned, dtype=np.int64).reshape(-1, 3),
    )
    site = Site(Path("made-up"), Settings(crs="local"), Projection.around("local", np.empty((0, 2))), roads)
    return with_settings(site, **settings)


def with_settings(site, attack_s=None, **patrol):
    given = {"patrol": site.settings.patrol.model_dump() | patrol, "intruder": {"attack_s": attack_s or 1}}
    parsed = parse_settings(given)
    changes = {"patrol": parsed.patrol} | ({"intruder": parsed.intruder} if attack_s else {})
    return replace(site, settings=site.settings.model_copy(update=changes))


def lap_s(site):
    return PatrolPlanner(site, seed=0, shift_s=1).lap_s


def with_attack_laps(site, laps):
    return with_settings(site, attack_s=laps * lap_s(site))


def town(junctions, seed, *, loops=0.4, oneway=0.0, **options):
    """A tree of short streets and a share of the others that fit. A fifth of the roads hold most benefit."""
    rng = np.random.default_rng(seed)
    spots_m = rng.uniform(0, 120 * junctions**0.5, (junctions, 2))
    ends = np.unique(np.sort(Delaunay(spots_m).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)), axis=0)
    length_m = np.hypot(*(spots_m[ends[:, 0]] - spots_m[ends[:, 1]]).T).round() + 5
    is_tree = minimum_spanning_tree(coo_array((length_m, ends.T), (junctions,) * 2)).toarray()[*ends.T] > 0
    is_kept = is_tree | ((rng.random(len(ends)) < loops) & (length_m < 300))
    ends, length_m, count = rng.permuted(ends[is_kept], axis=1), length_m[is_kept], is_kept.sum()
    options.setdefault("benefit", np.where(rng.random(count) < 0.2, 1, rng.uniform(0.05, 0.25, count)))
    return site_of(ends, length_m, oneway=rng.random(count) < oneway, **options)


def tangle(seed):
    """Anything that a site may hold: loops, twin roads, islands, turn bans, own speeds, several depots."""
    rng = np.random.default_rng(seed)
    junctions = rng.integers(2, 16)
    ends = rng.integers(junctions, size=(rng.integers(junctions, 3 * junctions), 2))
    ends, count = np.unique(ends, return_inverse=True)[1].reshape(-1, 2), len(ends)
    turns = [
        (one, via, other)
        for one in range(count)
        for via in ends[one]
        for other in np.flatnonzero((ends == via).any(axis=1))
    ]
    return site_of(
        ends,
        rng.lognormal(4.5, 0.8, count),
        oneway=rng.random(count) < rng.choice([0, 0.3, 1]),
        benefit=np.append(1, rng.random(count - 1) * (rng.random(count - 1) < 0.85)),
        speed_mps=np.where(rng.random(count) < 0.3, rng.uniform(2, 20, count), np.nan),
        banned=np.array(turns)[rng.random(len(turns)) < rng.choice([0, 0.1])],
        units=int(rng.integers(1, 6)),
        depot=[f"n{junction}" for junction in rng.integers(ends.max() + 1, size=rng.integers(4))],
        u_turns=bool(rng.integers(2)),
    )
