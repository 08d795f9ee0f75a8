"""Compares a changed site with today's, reusing all that the change does not touch."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from brb.arrays import Floats, Ints
from brb.progress import Progress, silent
from scheduler.cameras.planner import CameraPlan, CameraPlanner
from scheduler.patrol.planner import MeasuredPolicy, PatrolPlanner
from scheduler.planning.plan import camera_need, deploy, patrol_planner
from scheduler.planning.results import Deployment, Summary
from scheduler.planning.scenario import Scenario
from scheduler.planning.shift import Shift
from scheduler.site.model import Site
from scheduler.site.rules import find_rules

# How far two searches for the same plan end apart by chance. benchmarks/whatif.py checks both.
_CAMERA_SEARCH_NOISE = 0.02
_PATROL_SEARCH_NOISE = 0.1

_MOST_CHANGED = 10
_LEAST_CHANGE = 1e-9


@dataclass(frozen=True, eq=False)
class Standing:
    """A site as it would be guarded, without any routes drawn."""

    site: Site
    shift: Shift
    cameras: CameraPlanner
    patrols: PatrolPlanner
    deployment: Deployment

    @classmethod
    def planned(
        cls,
        site: Site,
        shift: Shift,
        cameras: CameraPlanner,
        progress: Progress = silent,
        aimed: CameraPlan | None = None,
        routed: MeasuredPolicy | None = None,
    ) -> "Standing":
        seed, patrols = patrol_planner(site, shift, progress)
        deployment = deploy(cameras, patrols, shift.method, progress, aimed, routed)
        return cls(site, replace(shift, seed=seed), cameras, patrols, deployment)

    @property
    def summary(self) -> Summary:
        return self.deployment.summarise(self.site.roads.benefit, self.patrols)


@dataclass(frozen=True, eq=False)
class Comparison:
    scenario: Scenario
    today: Standing
    changed: Standing
    noise: float
    """A change in residual risk up to this may come from chance alone."""

    @property
    def before(self) -> Summary:
        return self.today.summary

    @property
    def after(self) -> Summary:
        return self.changed.summary

    @property
    def risk_change(self) -> Floats:
        """For each road, after less before."""
        return self.changed.deployment.residual_risk - self.today.deployment.residual_risk

    @property
    def most_changed(self) -> Ints:
        """The roads whose change counts most towards the whole, the greatest first."""
        weighted = np.abs(self.risk_change) * self.today.site.roads.benefit
        return np.argsort(-weighted, kind="stable")[: min(_MOST_CHANGED, (weighted > _LEAST_CHANGE).sum())]

    @property
    def is_within_noise(self) -> bool:
        return abs(self.after.residual_risk - self.before.residual_risk) <= self.noise + _LEAST_CHANGE

    @property
    def verdict(self) -> str:
        before, after = self.before.residual_risk, self.after.residual_risk
        if not len(self.most_changed):
            return f"No difference: the risk left stays at {before:.1%}."
        move = f"from {before:.2%} to {after:.2%}"
        if self.is_within_noise:
            return f"The risk left goes {move}, which is within noise (±{100 * self.noise:.2f} points)."
        return f"The risk left {'rises' if after > before else 'falls'} {move}."

    def as_json(self) -> dict[str, Any]:
        roads = self.today.site.roads
        sides = {"before": self.today.deployment, "after": self.changed.deployment}
        return {
            "change": list(self.scenario.sentences()),
            "verdict": self.verdict,
            "before": self.before.as_json(),
            "after": self.after.as_json(),
            "noise": self.noise,
            "within_noise": self.is_within_noise,
            "seed": self.today.shift.seed,
            "most_changed": [
                {"id": roads.ids[road], "name": roads.names[road]}
                | {f"risk_{side}": float(own.residual_risk[road]) for side, own in sides.items()}
                | {f"cover_{side}": float(own.cover[road]) for side, own in sides.items()}
                for road in self.most_changed.tolist()
            ],
        }


class WhatIf:
    """Plans a site once, then answers any number of questions about it."""

    def __init__(
        self,
        site: Site,
        shift: Shift | None = None,
        progress: Progress = silent,
        *,
        today: Standing | None = None,
    ) -> None:
        """Pass `today` if the site has been planned already."""
        shift = shift or Shift(seed=0)
        self._progress = progress
        self.today = today or Standing.planned(site, shift, CameraPlanner(site, progress), progress)

    def compare(self, scenario: Scenario) -> Comparison:
        today = self.today
        site = scenario.apply(today.site)
        has_same_rules = _rule_file(site) == _rule_file(today.site)
        has_same_patrols = have_same_patrols(site, today.site)
        cameras, aimed = self._cameras_for(site, has_same_rules)
        if has_same_patrols:
            changed = replace(today, site=site, cameras=cameras, deployment=self._followed(aimed))
        else:
            site = self._with_todays_depots(site)
            changed = Standing.planned(
                site, today.shift, cameras, self._progress, aimed, today.deployment.policy
            )

        noise = 0.0
        if changed.deployment.policy is not today.deployment.policy:
            noise += math.hypot(today.summary.residual_risk_margin, changed.summary.residual_risk_margin)
        if not (has_same_patrols and has_same_rules):
            noise += _CAMERA_SEARCH_NOISE * today.summary.residual_risk
        if not has_same_patrols and today.shift.method == "auto":
            noise += (_patrol_search_noise(today.summary) + _patrol_search_noise(changed.summary)) / 2
        return Comparison(scenario, today, changed, noise)

    def _with_todays_depots(self, site: Site) -> Site:
        """A closure must not move a depot that was chosen by default."""
        if site.settings.patrol.depot or site.roads is self.today.site.roads:
            return site
        return site.with_depots(self.today.patrols.depots)

    def _cameras_for(self, site: Site, has_same_rules: bool) -> tuple[CameraPlanner, CameraPlan]:
        """The changed cameras, aimed for today's patrols."""
        today = self.today
        aimed = today.deployment.cameras
        if aimed and has_same_rules and site.cameras == today.site.cameras:
            return today.cameras, aimed
        cameras = CameraPlanner(site, self._progress, reusing=today.cameras if has_same_rules else None)
        need = camera_need(site.roads.benefit, today.deployment.policy)
        self._progress("Aiming the cameras again", None)
        if aimed and has_same_rules:
            return cameras, cameras.carried_on(need, today.cameras, aimed)
        return cameras, cameras.together(need)

    def _followed(self, aimed: CameraPlan) -> Deployment:
        """Today's patrols follow a change of cover only where the change itself pays for it."""
        today, benefit = self.today.deployment, self.today.site.roads.benefit
        held = Deployment(today.policy, aimed)
        if np.array_equal(aimed.cover, today.cover):
            return held
        unseen = benefit * (1 - aimed.cover)
        policy = self.today.patrols.choose(self.today.shift.method, unseen, start_from=today.policy)
        rerouted = Deployment(policy, aimed)
        gain = benefit @ (held.residual_risk - rerouted.residual_risk)
        # What the new patrols would also gain today is the search's luck, and no effect of the change.
        luck = benefit @ (today.residual_risk - Deployment(policy, today.cameras).residual_risk)
        return rerouted if gain > 0 >= luck else held


def _patrol_search_noise(summary: Summary) -> float:
    """Luck counts most where patrols stop half of what cameras miss, and not if they stop all or none."""
    stopped = max(1 - summary.cover - summary.residual_risk, 0)
    return _PATROL_SEARCH_NOISE * math.sqrt(stopped * summary.residual_risk)


def have_same_patrols(site: Site, other: Site) -> bool:
    own, others = site.settings, other.settings
    return site.roads is other.roads and own.patrol == others.patrol and own.intruder == others.intruder


def _rule_file(site: Site) -> Path:
    return find_rules(site.settings.rules, site.folder).resolve()
