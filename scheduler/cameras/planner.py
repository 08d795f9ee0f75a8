"""From a site to each camera's tour and each road's cover."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.spatial import KDTree

from brb.arrays import Floats, freeze_arrays
from brb.progress import Progress, silent
from scheduler.cameras import search
from scheduler.cameras.assignment import Assigner
from scheduler.cameras.mounting import CameraNote
from scheduler.cameras.quality import PictureQuality
from scheduler.cameras.road_points import RoadPoints, sample_roads
from scheduler.cameras.sight import Sight
from scheduler.cameras.views import ViewOptions, view_options
from scheduler.site.model import Camera, Site, View


@dataclass(frozen=True)
class Stop:
    view: View
    preset: str
    """Blank unless the camera has presets."""
    move_s: float
    """The time to the next stop."""
    roads: tuple[int, ...]
    """The roads in the view, the most shown first."""


@dataclass(frozen=True)
class Tour:
    camera: Camera
    """As mounted: it may have been moved out of a wall."""
    stops: tuple[Stop, ...]
    dwell_s: float
    cycle_s: float
    timeliness: float


@dataclass(frozen=True, eq=False)
class CameraPlan:
    tours: tuple[Tour, ...]
    cover: Floats
    """For each road, from 0 to 1."""
    state: search.State
    """Where the search ended, for carrying on from there."""

    def __post_init__(self) -> None:
        freeze_arrays(self)


class CameraPlanner:
    """Scores every camera's views once, then aims them for any weights on the roads."""

    def __init__(
        self,
        site: Site,
        progress: Progress = silent,
        quality: PictureQuality | None = None,
        reusing: "CameraPlanner | None" = None,
    ) -> None:
        """`reusing` is a planner of the same place and rules, whose cameras need no scoring again."""
        self.site = site
        self.quality: PictureQuality = reusing.quality if reusing else quality or PictureQuality(site)
        scored = dict(zip(reusing.sight.cameras, reusing.options, strict=True)) if reusing else {}
        self.sight: Sight = Sight(site)
        self.points: RoadPoints = reusing.points if reusing else sample_roads(site.roads)
        public = np.flatnonzero(~self.sight.is_private(self.points.positions_m))
        tree = KDTree(self.points.positions_m[public])
        self.options: list[ViewOptions] = []
        for position, camera in enumerate(self.sight.cameras):
            if camera in scored:
                self.options.append(scored[camera])
                continue
            progress("Working out what each camera can see", position / len(self.sight.cameras))
            nearby = public[
                tree.query_ball_point(self.sight.origins_m[position], camera.range_m, return_sorted=True)
            ]
            self.options.append(view_options(self.sight, position, self.quality, self.points, nearby))
        self.assigner = Assigner(
            self.sight.cameras, self.options, len(self.points.road), site.settings.cameras
        )
        self.notes = (*self.sight.notes, *filter(None, map(_view_note, self.sight.cameras, self.options)))

    def point_weight(self, road_weight: Floats) -> Floats:
        return road_weight[self.points.road] * self.points.share

    def cover(self, state: search.State) -> Floats:
        shares = self.assigner.point_cover(state) * self.points.share
        return np.minimum(np.bincount(self.points.road, shares, len(self.site.roads)), 1.0)

    def together(
        self, road_weight: Floats, start_from: CameraPlan | None = None, loyalty: float = 0
    ) -> CameraPlan:
        """Maximise Σ weight × cover. A fresh search has to beat `start_from` by the share `loyalty`."""
        fresh = self.assigner.together(self.point_weight(road_weight))
        if start_from is not None:
            kept = self._adjusted(start_from.state.copied(), road_weight)
            if road_weight @ self.cover(kept) * (1 + loyalty) >= road_weight @ self.cover(fresh):
                return self.describe(kept)
        return self.describe(fresh)

    def carried_on(self, road_weight: Floats, earlier: "CameraPlanner", plan: CameraPlan) -> CameraPlan:
        """Start from the plan of the planner being reused, and turn cameras only for as long as one gains."""
        state, problem = self.assigner.idle_state(), self.assigner.problem
        old_position = {camera: position for position, camera in enumerate(earlier.sight.cameras)}
        for position, camera in enumerate(self.sight.cameras):
            if (old := old_position.get(camera)) is not None:
                offset = problem.view_start[position] - earlier.assigner.problem.view_start[old]
                state.tours[position] = plan.state.tours[old] + offset
                state.sizes[position] = plan.state.sizes[old]
                search.show_tour(problem, state, position, True)
        return self.describe(self._adjusted(state, road_weight))

    def _adjusted(self, state: search.State, road_weight: Floats) -> search.State:
        goal, _ = self.assigner.goal(self.point_weight(road_weight))
        self.assigner.adjust(state, goal, self.assigner.able)
        return state

    def each_for_itself(self, road_weight: Floats) -> CameraPlan:
        return self.describe(self.assigner.each_for_itself(self.point_weight(road_weight)))

    def describe(self, state: search.State) -> CameraPlan:
        active = compress(range(len(state.sizes)), state.sizes)
        return CameraPlan(tuple(self._tour(position, state) for position in active), self.cover(state), state)

    def _tour(self, position: int, state: search.State) -> Tour:
        problem, camera = self.assigner.problem, self.sight.cameras[position]
        held = state.tours[position, : state.sizes[position]]
        moves_s = search.moves_s(problem, position, held)
        preset_by_view = {view: name for name, view in camera.presets.items()} if camera.is_ptz else {}
        stops = []
        for index, move_s in zip(held, moves_s.tolist(), strict=True):
            view = View(*self.assigner.views[index].tolist())
            entries = slice(*problem.entry_start[index : index + 2])
            roads, owner = np.unique(
                self.points.road[problem.pair_point[problem.entry_pair[entries]]], return_inverse=True
            )
            best_first = roads[np.argsort(-np.bincount(owner, problem.entry_quality[entries]), kind="stable")]
            stops.append(Stop(view, preset_by_view.get(view, ""), move_s, tuple(best_first.tolist())))
        cycle_s = len(held) * problem.dwell_s + float(moves_s.sum())
        return Tour(camera, tuple(stops), problem.dwell_s, cycle_s, search.timeliness(problem, cycle_s))


def _view_note(camera: Camera, options: ViewOptions) -> CameraNote | None:
    if options.barred_count and not camera.is_ptz:
        return CameraNote(camera.id, "is fixed and shows a privacy zone: mask it or turn it")
    if len(options.entry_quality):
        return None
    if options.barred_count and len(options.points):
        return CameraNote(camera.id, "has no useful view that keeps clear of the privacy zones")
    return CameraNote(camera.id, "has no useful view of any road")
