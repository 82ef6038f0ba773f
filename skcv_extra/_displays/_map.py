"""The folds of a spatial splitter as a map."""

from itertools import cycle
from typing import Any

import numpy as np

from .._data import Places
from ._blocks import SplitSample
from ._canvas import GREY, add_legend, literal

# More points than this would hide each other, and take long to draw.
_MAX_POINTS = 20_000
_MAX_NAMED_FOLDS = 12
# Paul Tol's bright scheme, less its grey. The shapes tell folds apart without colour.
_COLOURS = "#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377"
_MARKERS = "o", "s", "^", "D", "v"
# Near a pole, a degree of longitude would shrink to nothing.
_MAX_ASPECT = 10


def map_of(places: Places, sample: SplitSample) -> dict[str, Any]:
    """Return what `draw_map` needs, as plain data."""
    points, cv = places.points, places.splitter
    folds, is_dropped = np.full(len(points), -1), np.ones(len(points), dtype=bool)
    for fold, (_, test) in sample.splits.items():
        folds[test] = fold
    is_dropped[np.concatenate(sample.splits[0])] = False
    labels = list(map(str, () if cv.coordinates is None else cv.coordinates))
    if not labels or all(label.isdigit() for label in labels):
        labels = ["First coordinate", "Second coordinate"]
    aspect = 1.0
    if cv.metric == "haversine":
        labels = ["Longitude (°)", "Latitude (°)"]
        points = np.column_stack([_unbroken(points[:, 1]), points[:, 0]])
        aspect = min(1 / np.cos(np.radians(np.median(points[:, 1]))), _MAX_ASPECT)
    shown = np.sort(np.random.default_rng(0).permutation(len(points))[:_MAX_POINTS])
    if len(shown) < len(points):
        labels[0] += f" ({len(shown):,} of {len(points):,} rows shown)"
    return {
        "points": points[shown],
        "folds": folds[shown],
        "dropped": is_dropped[shown],
        "labels": labels,
        "aspect": float(aspect),
    }


def _unbroken(longitudes: Any) -> Any:
    """Keep a region that spans the date line, or Greenwich, in one piece."""
    around_greenwich, around_date_line = (
        (longitudes + 180) % 360 - 180,
        longitudes % 360,
    )
    is_narrower = np.ptp(around_date_line) < np.ptp(around_greenwich) - 1
    return around_date_line if is_narrower else around_greenwich


def draw_map(ax: Any, drawn: dict[str, Any]) -> None:
    points, folds = drawn["points"], drawn["folds"]
    size = float(np.clip(16_000 / len(points), 2, 30))
    styles = zip(np.unique(folds[folds >= 0]), cycle(_COLOURS), cycle(_MARKERS))
    artists = [
        ax.scatter(
            *points[folds == fold].T,
            s=size,
            color=colour,
            marker=marker,
            linewidths=0,
            label=f"Test fold {fold}",
        )
        for fold, colour, marker in styles
    ]
    artists = artists if len(artists) <= _MAX_NAMED_FOLDS else []
    if (folds < 0).any():
        rest = ax.scatter(*points[folds < 0].T, s=size, color=GREY, linewidths=0)
        rest.set_label("Other folds")
        artists.append(rest)
    if drawn["dropped"].any():
        rings = ax.scatter(
            *points[drawn["dropped"]].T,
            s=2.2 * size,
            facecolors="none",
            edgecolors="black",
            linewidths=min(0.7, size / 20),
            label="In the buffer\nof fold 0",
        )
        artists.append(rings)
    ax.set_aspect(drawn["aspect"], adjustable="datalim")
    ax.locator_params(nbins=5)  # coordinates have many digits
    ax.set_xlabel(literal(drawn["labels"][0]))
    ax.set_ylabel(literal(drawn["labels"][1]))
    if artists:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        add_legend(ax, artists, markerscale=(30 / size) ** 0.5, **place)
