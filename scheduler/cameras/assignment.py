"""Chooses every camera's tour, given each one's options and what each road point is worth."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from brb.arrays import Floats, Ints
from scheduler.cameras import search
from scheduler.cameras.frame import pan_position_deg
from scheduler.cameras.search import Goal, Problem, State
from scheduler.cameras.views import ViewOptions
from scheduler.site.model import Camera
from scheduler.site.settings import CameraSettings

_MOST_SWEEPS, _SWEEPS_PER_MEMBER = 220, 30
_HOTTEST, _COLDEST = 0.08, 0.012  # as shares of the worth of a typical camera's best view
_RESTART_ENTRIES = 20_000  # a group with fewer options than this is cheap enough to search again
_MOST_RESTARTS = 6
_TIE_BREAK = 1e-9


def _starts(counts: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate([np.empty(0, dtype=np.int64), *parts])


class Assigner:
    """The search over a set of cameras. A `State` holds tours as positions in `views`."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        options: Sequence[ViewOptions],
        point_count: int,
        settings: CameraSettings,
    ) -> None:
        self.views = np.vstack([np.empty((0, 3)), *(own.views for own in options)])
        self._max_views = settings.max_views
        self._point_count = point_count
        pair_start = _starts([len(own.points) for own in options])
        pair_point = _joined([own.points for own in options])
        pans_deg = [pan_position_deg(one, own.views[:, 0]) for one, own in zip(cameras, options, strict=True)]
        entry_pairs = [own.entry_point + start for own, start in zip(options, pair_start, strict=False)]
        self.problem = Problem(
            slew_dps=np.array([camera.slew_dps for camera in cameras], dtype=np.float64),
            pans_freely=np.array([camera.pan_limits_deg is None for camera in cameras], dtype=bool),
            view_start=_starts([len(own.views) for own in options]),
            pan_position_deg=np.concatenate([np.empty(0), *pans_deg]),
            tilt_deg=self.views[:, 1].copy(),
            entry_start=_starts(_joined([np.diff(own.entry_start) for own in options])),
            entry_pair=_joined(entry_pairs).astype(np.uint32),
            entry_quality=np.concatenate([np.empty(0), *(own.entry_quality for own in options)]),
            pair_start=pair_start,
            pair_point=pair_point,
            watcher_start=_starts(np.bincount(pair_point, minlength=point_count)),
            watcher_pair=np.argsort(pair_point, kind="stable").astype(np.uint32),
            dwell_s=float(settings.dwell_s),
            notice_s=float(settings.notice_s),
        )
        self.able = np.flatnonzero(np.diff(self.problem.view_start))
        """The cameras that have a view to hold."""
        pair_camera = np.repeat(np.arange(len(cameras)), np.diff(pair_start))
        sees = coo_array((np.ones(len(pair_point)), (pair_camera, pair_point)), (len(cameras), point_count))
        self.overlaps = (sees @ sees.T).tocsr()
        """Cameras × cameras: how many points both have in their line of sight."""

    def idle_state(self) -> State:
        count = len(self.problem.slew_dps)
        tours = np.zeros((count, self._max_views), dtype=np.int64)
        return State(tours, np.zeros(count, dtype=np.int64), np.zeros(len(self.problem.pair_point)))

    def point_cover(self, state: State) -> Floats:
        cover = np.zeros(self._point_count)
        np.maximum.at(cover, self.problem.pair_point, state.shown)
        return cover

    def goal(self, point_weight: Floats, covered: Floats | None = None) -> tuple[Goal, Floats]:
        """What the search maximises, and the worth of each camera's best view on its own."""
        problem = self.problem
        pair_weight = point_weight[problem.pair_point]
        pair_covered = np.zeros(len(pair_weight)) if covered is None else covered[problem.pair_point]
        entry_gain = np.maximum(problem.entry_quality - pair_covered[problem.entry_pair], 0)
        running = np.concatenate([[0], np.cumsum(pair_weight[problem.entry_pair] * entry_gain)])
        view_worth = np.diff(running[problem.entry_start])
        best_worth = np.zeros(len(problem.slew_dps))
        if len(self.able):
            best_worth[self.able] = np.maximum.reduceat(view_worth, problem.view_start[self.able])
        own_best = np.repeat(best_worth, np.diff(problem.view_start))
        return Goal(pair_weight, _TIE_BREAK * (2 * own_best - view_worth) + 1e-300, pair_covered), best_worth

    def together(self, point_weight: Floats, seed: int = 0) -> State:
        """The tours that cover most between them."""
        _, group = connected_components(self.overlaps[self.able][:, self.able], directed=False)
        groups = [self.able[group == label] for label in np.unique(group)]
        return self._search_groups(sorted(groups, key=len, reverse=True), *self.goal(point_weight), seed)

    def each_for_itself(
        self, point_weight: Floats, covered: Floats | None = None, is_hasty: bool = False
    ) -> State:
        """Each camera's best tour if it were the only one, on top of what is `covered` already."""
        groups, restarts = list(self.able[:, None]), 1 if is_hasty else _MOST_RESTARTS
        return self._search_groups(groups, *self.goal(point_weight, covered), most_restarts=restarts)

    def neighbours(self, camera: int) -> Ints:
        """The other cameras that share a point with this one."""
        sharing = self.overlaps.indices[slice(*self.overlaps.indptr[camera : camera + 2])]
        return np.asarray(sharing[sharing != camera], dtype=np.int64)

    def adjust(self, state: State, goal: Goal, members: Ints) -> float:
        """Re-aim `members`, in place, for as long as any one of them gains. Returns the gain."""
        members = np.intersect1d(members, self.able)
        return search.anneal(self.problem, goal, state, members, np.empty(0), np.random.default_rng(0))

    def switch_off(self, state: State, camera: int) -> None:
        state.sizes[camera] = 0
        search.show_tour(self.problem, state, camera, True)

    def _search_groups(
        self,
        groups: list[Ints],
        goal: Goal,
        best_worth: Floats,
        seed: int = 0,
        most_restarts: int = _MOST_RESTARTS,
    ) -> State:
        """Search each group as if no other camera were there."""
        entries = np.diff(self.problem.entry_start[self.problem.view_start])
        found = self.idle_state()

        def search_group(members: Ints) -> None:
            sweeps = min(_MOST_SWEEPS, _SWEEPS_PER_MEMBER * len(members)) * min(self._max_views, 2)
            temperatures = best_worth[members].mean() * np.geomspace(_HOTTEST, _COLDEST, sweeps)
            rng = np.random.default_rng([seed, len(members)])
            best = -np.inf
            for _ in range(np.clip(_RESTART_ENTRIES // max(entries[members].sum(), 1), 1, most_restarts)):
                state = self.idle_state()
                if (worth := search.anneal(self.problem, goal, state, members, temperatures, rng)) > best:
                    best = worth
                    found.tours[members], found.sizes[members] = state.tours[members], state.sizes[members]

        with ThreadPoolExecutor() as pool:
            list(pool.map(search_group, groups))
        for camera in self.able.tolist():
            search.show_tour(self.problem, found, camera, True)
        return found
