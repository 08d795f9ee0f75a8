"""Imports a city's list of cameras."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Objects
from brb.spelling import column_key
from scheduler.site.columns import POSITION_COLUMNS
from scheduler.site.importers import labels, words
from scheduler.site.importers.draft import Draft, flag_text
from scheduler.site.importers.findings import Findings, listed
from scheduler.site.importers.intake import Intake
from scheduler.site.importers.merge import rows_at, stacked
from scheduler.site.importers.placing import place_points
from scheduler.site.importers.vocabulary import folded, has_word
from scheduler.site.settings import CAMERA_LIMITS

_SAME_PLACE_M = 100
_WIDTH_BY_FORMAT = {"720p": 1280, "1080p": 1920, "1440p": 2560, "2160p": 3840, "4k": 3840}


def import_cameras(intakes: Sequence[Intake], draft: Draft, add: bool | None) -> None:
    cameras, found = stacked([_read(intake, draft) for intake in intakes]), intakes[-1].found
    cameras["id"] = _settled_ids(found, draft, cameras, bool(add))
    _keep_untold_columns(intakes, cameras, draft["cameras"].imported)
    draft.merge("cameras", cameras, found, add=add, in_use=draft.values("presets", "camera"))


def _keep_untold_columns(intakes: Sequence[Intake], cameras: pd.DataFrame, earlier: pd.DataFrame) -> None:
    """A list of heights says nothing of status: it must not bring an offline camera back."""
    told = {field for intake in intakes for field in (*intake.found.columns, *intake.chosen)}
    told |= {"id", *POSITION_COLUMNS, *(["online"] if "offline" in told else [])}
    if untold := [key for key in earlier if key not in told and _is_filled(earlier[key])]:
        cameras[untold] = rows_at(earlier.set_index("id")[untold], pd.Index(cameras["id"])).set_axis(
            cameras.index
        )
        intakes[-1].found.notes.append(f"Not in the file, so kept as last imported: {', '.join(untold)}.")


def _is_filled(column: pd.Series) -> bool:
    return bool(column.dropna().ne("").any())


def _read(intake: Intake, draft: Draft) -> pd.DataFrame:
    points = place_points(intake, draft).round(draft.decimals)
    is_repeat = intake.table.cells.duplicated().to_numpy()
    if intake.source.shapes is not None:
        is_repeat = intake.table.cells.assign(_x=points[:, 0], _y=points[:, 1]).duplicated().to_numpy()
    intake.leave_out(is_repeat, "it repeats an earlier row")
    known: dict[str, Objects] = dict(zip(draft.position_columns, points.T, strict=True))
    known |= _kinds(intake) | _online(intake) | _heading(intake) | _numbers(intake)
    cameras = pd.DataFrame({"id": labels.read_ids(intake), "name": _names(intake)} | known)[intake.is_kept]
    usable = f"Usable: all {len(cameras):,}, as no column says which are offline."
    if "online" in draft["cameras"].current:
        usable = "No column says which are offline, so new cameras are taken to be online."
    if "online" in cameras:
        online = (cameras["online"] == "true").sum()
        usable = f"Usable: {online:,} of {len(cameras):,}."
        usable += " The rest stay in the site, offline, and give no cover." * int(online < len(cameras))
    intake.found.notes.insert(0, usable)
    if "id" not in intake.found.columns:
        intake.found.notes.append(
            "No id column was found (--column id=HEADING), so ids are c1, c2 and so on."
        )
    aims = cameras.reindex(columns=["kind", "heading_deg"])
    if blind := ((aims["kind"] == "fixed") & aims["heading_deg"].isna()).sum():
        intake.found.notes.append(
            f"Fixed cameras that give no cover until they have a heading_deg: {blind:,}."
        )
    stated = {*cameras, *draft["cameras"].current}
    if unknown := [key for key in ("kind", "fov_deg", "height_m", "range_m") if key not in stated]:
        intake.found.notes.append(
            f"Not in the file, so assumed from [cameras] in site.toml: {', '.join(unknown)}."
        )
    return cameras


def _names(intake: Intake) -> Objects:
    """A street's name is completed by its cross street."""
    names = labels.read_names(intake, guess=True)
    is_street = any(has_word(intake.found.columns.get("name", ""), word) for word in ("street", "road"))
    if (is_street or "cross_street" in intake.chosen) and (key := intake.column("cross_street")):
        pairs = zip(names, intake.table.text(key), strict=True)
        return np.array([" / ".join(filter(None, pair)) for pair in pairs], dtype=object)
    return names


def _settled_ids(found: Findings, draft: Draft, cameras: pd.DataFrame, is_added: bool) -> list[str]:
    """A camera with no id of its own keeps the one that it got before, found by its place or its name."""
    given = cameras["id"].to_numpy(dtype=object, copy=True)
    is_repeated = pd.Index(given).duplicated() & (given != "")
    if is_repeated.any():
        repeated = listed(list(dict.fromkeys(given[is_repeated])))
        found.notes.append(
            f"Ids that the file repeats, whose later cameras get -2, -3 and so on: {repeated}."
        )
    ids = np.where(is_repeated, "", given)
    current, imported = draft["cameras"]
    earlier = (imported if len(imported) else current).reindex(columns=cameras.columns)
    if is_added and len(earlier):
        ids[labels.note_taken(found, given, _is_another_camera(draft, cameras, earlier))] = ""
    has_names = all(_is_filled(frame["name"]) for frame in (cameras, earlier))
    marks = [*draft.position_columns, *["name"] * has_names]  # a camera may move to another's pole
    places = [list(map(tuple, frame[marks].to_numpy())) for frame in (cameras, earlier)]
    if labels.are_renumbered(ids.tolist(), places[0], earlier["id"].tolist(), places[1]):
        found.notes.append(labels.RENUMBERED)
        ids[:] = given[:] = ""
    for key in (["name", *draft.position_columns], draft.position_columns, ["name"]):
        is_open = (ids == "") & ((cameras["name"] != "").to_numpy() | (key != ["name"]))
        new, old = cameras[is_open], earlier[~earlier["id"].isin(ids)]
        keys = [list(frame[key].itertuples(index=False, name=None)) for frame in (new, old)]
        ids[is_open] = labels.earlier_ids(keys[0], keys[1], old["id"].tolist())
    stems = [f"{name}-" if name else "c" for name in given]
    return labels.fill_ids(ids.tolist(), stems, draft.values("cameras", "id"))


def _is_another_camera(draft: Draft, cameras: pd.DataFrame, earlier: pd.DataFrame) -> Bools:
    """Which rows have the id of one of the site's cameras, but neither its name nor its place."""
    namesakes = earlier.set_index("id").reindex(cameras["id"])
    here, there = (frame[draft.position_columns].to_numpy(np.float64) for frame in (cameras, namesakes))
    to_metres = draft.projection(here).to_metres
    is_elsewhere = np.hypot(*(to_metres(here) - to_metres(there)).T) > _SAME_PLACE_M
    names = cameras["name"].to_numpy()
    has_its_name = (names != "") & (names == namesakes["name"].to_numpy())
    return np.asarray(is_elsewhere & ~np.isnan(there[:, 0]) & ~has_its_name)


def _kinds(intake: Intake) -> dict[str, Objects]:
    def kind_in(key: str, text: str) -> str:
        is_flag = "ptz" in key and (flag := words.yes_or_no(text)) is not None
        return ("ptz" if flag else "fixed") if is_flag else words.camera_kind(text)

    def has_kinds(key: str) -> bool:
        return intake.share(key, lambda text: kind_in(key, text)) > 0

    # Many a dome does not move, so a column that says whether it does comes first.
    moves = [key for key in intake.named("kind", has_kinds, best_only=False) if "ptz" in key]
    keys = list(dict.fromkeys([*moves[:1], *intake.named("kind", has_kinds)[:1]]))
    kinds = np.full(len(intake.table), "", dtype=object)
    for key in keys:
        texts, codes = intake.distinct(intake.use("kind", key))
        kinds = np.where(kinds == "", np.array([kind_in(key, text) for text in texts], object)[codes], kinds)
    for key in keys:
        intake.note_unusable(key, kinds != "", "left to be assumed")
    return {"kind": kinds} if keys else {}


def _online(intake: Intake) -> dict[str, Objects]:
    """A camera is online if every status column says so."""
    is_chosen = "online" in intake.chosen or "offline" in intake.chosen
    verdicts = [
        verdict
        for field in ("online", "offline")
        for key in (intake.chosen.get(field, []) if is_chosen else intake.named(field, best_only=False))
        if (verdict := _status(intake, field, key)) is not None
    ]
    return {"online": flag_text(np.all(verdicts, axis=0))} if verdicts else {}


def _status(intake: Intake, field: str, key: str) -> Bools | None:
    texts, codes = intake.distinct(key)
    users_words = [folded(word) for word in intake.options.online_words]
    if field == "offline":
        meanings = [None if (flag := words.yes_or_no(text)) is None else not flag for text in texts]
    else:
        meanings = [folded(text) in users_words or words.is_in_use(text) for text in texts]
    unknown = [text for text, meaning in zip(texts, meanings, strict=True) if text and meaning is None]
    if len(unknown) == sum(map(bool, texts)) or len(unknown) > 12:
        if unknown and (len(unknown) <= 12 or field in intake.chosen):
            advice = "Name those that mean online with --online-word."
            intake.found.notes.append(
                f"{intake.heading(key)!r} was not used, as its words are unknown: {listed(unknown)}. {advice}"
            )
        return None
    intake.use(field, key)
    # Where the working cameras are marked, any other word is some kind of trouble, and the other way round.
    unknown_is_online = True not in meanings
    is_online = [
        (unknown_is_online or not text) if m is None else m for text, m in zip(texts, meanings, strict=True)
    ]
    counts = Counter(codes[intake.is_kept].tolist())
    sides = {
        side: listed(
            [f"{texts[i] or 'blank'} ({n:,})" for i, n in counts.most_common() if is_online[i] == wanted]
        )
        for side, wanted in (("online", True), ("offline", False))
    }
    told = "; ".join(f"{values} = {side}" for side, values in sides.items() if values)
    advice = f" These are a guess (--online-word corrects it): {listed(unknown)}." if unknown else ""
    intake.found.notes.append(f"In {intake.heading(key)!r}: {told}.{advice}")
    online: Bools = np.array(is_online, dtype=bool)[codes]
    return online


def _heading(intake: Intake) -> dict[str, Objects]:
    def has_headings(key: str) -> bool:
        examples = intake.examples(key)
        return 3 * sum(heading is not None for heading in words.headings_deg(examples)) > len(examples)

    if not (key := intake.column("heading_deg", has_headings)):
        return {}
    texts, codes = intake.distinct(key)
    headings_deg = np.array(words.headings_deg(texts), dtype=np.float64)[codes]
    return {"heading_deg": _within_limits(intake, "heading_deg", key, headings_deg) % 360}


def _numbers(intake: Intake) -> dict[str, Floats]:
    numbers = {}
    for field in CAMERA_LIMITS:
        if field != "heading_deg" and (key := intake.column(field, lambda key: bool(intake.examples(key)))):
            texts, codes = intake.distinct(key)
            values = intake.table.numbers(key, lenient=True)
            values = np.where(np.isnan(values), np.array([_with_unit(text) for text in texts])[codes], values)
            if field.endswith("_m"):
                unit_m = np.array([words.unit_m(f"{key} {text}") for text in texts])[codes]
                values = np.where(unit_m == 1, values, (values * unit_m).round(2))
                intake.note_no_unit(key)
            if field == "tilt_deg" and key != field and (values > 0).any() and not (values < 0).any():
                intake.found.notes.append(f"{intake.heading(key)!r} was read as degrees downwards.")
                values = 0 - values
            numbers[field] = _within_limits(intake, field, key, values)
    blank = np.full(len(intake.table), np.nan)
    least_fov, fov, pan_min, pan_max = (
        numbers.get(field, blank) for field in ("min_fov_deg", "fov_deg", "pan_min_deg", "pan_max_deg")
    )
    clashes = {
        "min_fov_deg": least_fov > fov,
        "pan_min_deg": np.isnan(pan_max),
        "pan_max_deg": np.isnan(pan_min),
    }
    for field in filter(numbers.__contains__, clashes):
        is_clash = clashes[field] & ~np.isnan(numbers[field])
        intake.note_unusable(
            column_key(intake.found.columns[field]), ~is_clash, "as their partner does not fit"
        )
        numbers[field][is_clash] = np.nan
    return numbers


def _with_unit(text: str) -> float:
    """The number in "8 m", "60°", "1920x1080" or "1080p", or the width of a 16:9 frame of "2 MP"."""
    if found := re.fullmatch(r"(\d\d?(?:\.\d)?) ?mpx?", text.lower()):
        return round(1920 * math.sqrt(float(found[1]) / 2))
    found = re.fullmatch(r"(-?\d{1,9}(?:[.,]\d{1,2})?) ?(?:m|ft|feet|'|°|deg|px|[x×*] ?\d+)", text.lower())
    return float(found[1].replace(",", ".")) if found else _WIDTH_BY_FORMAT.get(text.lower(), np.nan)


def _within_limits(intake: Intake, field: str, key: str, values: Floats) -> Floats:
    low, high = CAMERA_LIMITS[field]
    is_usable = (values >= low) & (values <= high)
    intake.note_unusable(key, is_usable, "left to be assumed")
    return np.where(is_usable, values, np.nan)
