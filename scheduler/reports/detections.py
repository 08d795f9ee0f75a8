"""Pictures of what the detectors found."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from PIL import Image

from brb.arrays import Floats
from brb.errors import InputError
from brb.files import staged_file

PLOT_SUFFIXES = (".png", ".svg", ".pdf")

_MOST_SENSORS = 6
_MOST_READINGS = 20_000
_GAP_STEPS = 6
_ALERT = "#d62728"
_LEAST_HEAT_MAP_PX = 480


def draw_heat_map(frame: Image.Image, heat: Floats, path: Path) -> None:
    """Tint a frame: clear where it is normal, yellow where its heat nears 1, and red where it alerts."""
    scale = max(_LEAST_HEAT_MAP_PX / max(frame.size), 1)
    size = round(frame.width * scale), round(frame.height * scale)
    heat = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(size, Image.Resampling.BILINEAR))
    tint = np.full((*heat.shape, 4), 255, np.uint8)
    tint[..., 1], tint[..., 2] = np.where(heat > 1, 0, 220), 0
    tint[..., 3] = np.interp(heat, [np.clip(2 * np.median(heat), 0.15, 0.8), 1], [0, 140])
    drawn = Image.alpha_composite(frame.resize(size).convert("RGBA"), Image.fromarray(tint))
    with staged_file(path) as scratch:
        drawn.convert("RGB").save(scratch, quality=90)


def plot_counts(scores: pd.DataFrame, path: Path) -> None:
    """Draw the sensors that scored highest: readings, usual range, states and alerts."""
    if path.suffix.casefold() not in PLOT_SUFFIXES:
        raise InputError("a plot is a PNG, SVG or PDF file", "End its name with .png.", file=path)
    highest = scores.groupby("sensor")["score"].max()
    shown = highest.nlargest(_MOST_SENSORS).index
    figure = Figure(figsize=(12, 1 + 2.1 * len(shown)), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for panel, sensor in zip(panels, shown, strict=True):
        own = scores[scores["sensor"] == sensor]
        _draw_sensor(panel, own.tail(_MOST_READINGS))
        cut = f" (its last {_MOST_READINGS:,} readings)" if len(own) > _MOST_READINGS else ""
        panel.set_title(f"{sensor}{cut}", loc="left", fontsize=11, parse_math=False)
    panels[-1].xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
    panels[-1].xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    notes = (
        [f"The {len(shown)} most unusual of {len(highest):,} sensors."] if len(shown) < len(highest) else []
    )
    if scores["state"].any():
        notes.append("Strips: the state seen above the normal one; darker is higher.")
    figure.suptitle(" ".join(notes), fontsize=10, x=0.01, ha="left")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    with staged_file(path) as scratch:
        figure.savefig(scratch, dpi=110)


def _draw_sensor(panel: Axes, own: pd.DataFrame) -> None:
    days = date2num(pd.to_datetime(own["time"].str[:19]).to_numpy())  # type: ignore[no-untyped-call]
    order = np.argsort(days, kind="stable")  # the clock goes back once a year
    own, days = own.iloc[order], days[order]
    step = np.median(np.diff(days)) if len(days) > 1 else 1 / 24
    gaps = np.flatnonzero(np.diff(days) > _GAP_STEPS * step) + 1
    at = np.insert(days, gaps, days[gaps - 1] + step)
    drawn = ("seen", "expected", "low", "high", "state", "normal_state")
    line = {name: np.insert(own[name].to_numpy(dtype=float), gaps, np.nan) for name in drawn}
    panel.fill_between(at, line["low"], line["high"], color="#c6dbef", linewidth=0, label="Usual range")
    panel.plot(at, line["expected"], color="#4292c6", linewidth=0.7, label="Expected")
    panel.plot(at, line["seen"], color="#222222", linewidth=0.7, label="Seen")
    alert = own["alert"].to_numpy()
    panel.plot(days[alert], own["seen"][alert], "o", color=_ALERT, markersize=4, label="Alert")
    panel.spines[["top", "right"]].set_visible(False)
    if own["state"].any():
        low, high = panel.get_ylim()
        edges = low - (high - low) * np.array([0.14, 0.07, 0])
        panel.set_yticks([tick for tick in panel.get_yticks() if low <= tick <= high])
        states = np.array([line["normal_state"], line["state"]])
        spans = np.append(at, at[-1] + step) - step / 2
        panel.pcolormesh(spans, edges, states, cmap=colormaps["YlGn"], vmin=0, rasterized=True)
