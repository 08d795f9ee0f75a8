"""What a reader of a plan should be warned of, and what the plan takes for granted."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scheduler.patrol.results import AttackCurves
from scheduler.planning.results import Plan
from scheduler.reports.wording import counted, distance, duration, percent
from scheduler.site.model import Roads, Site
from scheduler.site.names import Names

_IDS_LISTED = 5
_QUICKER = 0.9
_STEEP_FALL = 0.15


def attack_time(site: Site) -> str:
    attacks = site.settings.intruder.attack_s
    if len(attacks) == 1:
        return duration(attacks[0].attack_s)
    total = sum(attack.weight for attack in attacks)
    return " or ".join(
        f"{duration(attack.attack_s)} ({percent(attack.weight / total)})" for attack in attacks
    )


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - _IDS_LISTED:,} more" if len(ids) > _IDS_LISTED else ""
    return ", ".join(ids[:_IDS_LISTED]) + more


def attention(plan: Plan) -> Iterator[str]:
    """What the headline figures hide."""
    roads, patrols, names = plan.site.roads, plan.patrols, Names(plan.site.roads)
    yield from plan.notes
    risk = roads.benefit * plan.chosen.residual_risk
    if plan.routes and len(unreached := np.flatnonzero(~patrols.patrollable)):
        streets = list(dict.fromkeys(map(names.street, unreached[np.argsort(-risk[unreached])].tolist())))
        share = risk[~patrols.patrollable].sum() / max(risk.sum(), 1e-300)
        yield (
            f"No unit can drive and return from {counted(len(unreached), 'road')} "
            f"({distance(roads.length_m[unreached].sum())}): {_some(streets)}. "
            f"That counts as unpatrolled, and holds {percent(share)} of the risk left."
        )
    if risk.any():
        road = int(risk.argmax())
        street = names.street(road)
        street += "" if roads.ids[road] in street else f" ({roads.ids[road]})"
        yield (
            f"The worst single stretch is {street}: "
            f"{percent(plan.chosen.residual_risk[road])} of attacks there would get through."
        )
    gaps_s = np.where(roads.benefit > 0, plan.chosen.policy.measures.max_gap_s, np.nan)
    if np.isfinite(gaps_s).any():
        road = int(np.nanargmax(gaps_s))
        yield (
            f"The longest wait for a patrol is {duration(gaps_s[road])} "
            f"({gaps_s[road] / patrols.lap_s:.1f} laps), on {names.street(road)}."
        )
    if plan.routes:
        yield from _overruled_speed(plan.site)
    own, baseline = plan.summary, plan.baseline_summary
    limit_s = plan.site.settings.patrol.max_gap_laps * patrols.lap_s
    is_beaten = baseline and baseline.residual_risk < own.residual_risk - baseline.residual_risk_margin
    if baseline and is_beaten and own.method == "auto" and (baseline.max_gap_s or 0) > limit_s:
        yield (
            f"The baseline leaves less risk, but lets a road wait {duration(baseline.max_gap_s)}, "
            "which max_gap_laps forbids. Raise that to allow such routes."
        )
    if plan.routes and (plan.visits[patrols.patrollable & (roads.benefit > 0)] == 0).any():
        yield (
            f"This shift visits {percent(plan.share_visited)} of the roads. "
            "Plan the next with --after, so that it takes up the rest."
        )
    if plan.cameras is not None and plan.site.cameras and not roads.has_line.all():
        undrawn = int((~roads.has_line).sum())
        yield f"Cameras cannot cover the {counted(undrawn, 'road')} with no geometry."
    by_text: dict[str, list[str]] = {}
    for note in plan.camera_notes:
        if note.needs_attention:
            by_text.setdefault(note.text, []).append(note.camera)
    for text, ids in by_text.items():
        yield (
            f"Camera {ids[0]} {text}."
            if len(ids) == 1
            else f"Each of {len(ids):,} cameras ({_some(ids)}) {text}."
        )


def _own_speed_share(roads: Roads) -> float:
    return float(np.average(np.isfinite(roads.speed_mps), weights=roads.length_m))


def _overruled_speed(site: Site) -> Iterator[str]:
    """A patrol on foot would otherwise be planned at a map's speed limits, with nothing said."""
    roads, speed_mps = site.roads, site.settings.patrol.speed_mps
    if (faster_m := roads.length_m[roads.speed_mps > 2 * speed_mps].sum()) > roads.length_m.sum() / 4:
        yield (
            f"Units go at {speed_mps * 3.6:.3g} km/h, but {distance(faster_m)} of road has its own speed, "
            "over twice that, and is planned at it. If units cannot keep it up, blank speed_mps in roads.csv."
        )


def quicker_intruder(plan: Plan, curves: AttackCurves) -> Iterator[str]:
    """Patrols that are timed to an attack can fail against one that is a little quicker."""
    quickest_s = min(attack.attack_s for attack in plan.site.settings.intruder.attack_s)
    caught = curves.by_method[plan.chosen.policy.method]["catch_watching"]
    if (is_quicker := curves.attacks_s <= _QUICKER * quickest_s).any():
        attack_s, share = curves.attacks_s[is_quicker][-1], caught[is_quicker][-1]
        if np.interp(quickest_s, curves.attacks_s, caught) - share > _STEEP_FALL:
            file = "roads.csv" if _own_speed_share(plan.site.roads) > 0.5 else "site.toml"
            yield (
                f"The patrols are timed to the attack: if it takes only {duration(attack_s)}, they stop "
                f"{percent(share)}. Running late does the same harm. If in doubt, give attack_s a list with "
                f"shorter times, or lower speed_mps in {file}."
            )


def assumptions(site: Site) -> Iterator[tuple[str, str]]:
    settings = site.settings
    for note in settings.notes:
        yield "This site", note
    yield (
        "The intruder",
        f"He needs {attack_time(site)} undisturbed, and is stopped if a unit passes his road's middle. "
        "He learns from past intervals on that road, and does not follow the units or know this plan.",
    )
    own_share = _own_speed_share(site.roads)
    own_speeds = f", or the road's own speed on {percent(own_share)} of the length" if own_share else ""
    yield (
        "Driving",
        f"{settings.patrol.speed_mps * 3.6:.3g} km/h{own_speeds}, "
        "with no time lost to traffic, breaks or calls. "
        f"Routes obey one-way streets and {counted(len(site.roads.banned_turns), 'banned turn')}, and turn "
        f"round {'anywhere' if site.allows_u_turns else 'only at dead ends'}.",
    )
    yield "The figures", "They describe the long run of many shifts like this one, from a simulation."
    if site.cameras:
        yield from _camera_assumptions(site)


def _camera_assumptions(site: Site) -> Iterator[tuple[str, str]]:
    defaults = site.settings.cameras
    ranges_m = sorted({camera.range_m for camera in site.cameras})
    reach = " to ".join(dict.fromkeys(distance(ranges_m[end]) for end in (0, -1)))
    yield "Camera range", f"{reach}. Cover depends on this more than on any other setting, so check it."
    blanks = Counter(column for camera in site.cameras for column in camera.assumed)
    values = defaults.model_dump() | {"tilt_deg": "the horizon at the top of the frame"}
    if blanks:
        listed = (
            f"{column} = {values[column]:{'' if isinstance(values[column], str) else 'g'}}"
            + ("" if count == len(site.cameras) else f" ({counted(count, 'camera')})")
            for column, count in sorted(blanks.items())
        )
        yield "Assumed, not known", f"Blank in cameras.csv, and taken as: {'; '.join(listed)}."
    conditions = "".join(f", with {name} = {value}" for name, value in site.settings.conditions.items())
    yield (
        "Picture quality",
        f"Scored by the rules in {site.settings.rules}{conditions}. An event counts if a camera shows it "
        f"within {duration(defaults.notice_s)}, and somebody is taken to be watching.",
    )
    blocked = f"Views stop at {counted(len(site.obstacles), 'building')}" if site.obstacles else ""
    yield (
        "Line of sight",
        f"{blocked or 'The site has no buildings to block the view, so cover is likely overstated'}. "
        "The ground is flat, trees and vehicles are ignored, and no camera sees into a tunnel.",
    )
