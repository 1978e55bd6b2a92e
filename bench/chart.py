"""Compression ratio against speed."""

from pathlib import Path
from statistics import geometric_mean

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from matplotlib.transforms import Bbox

from bench.score import FileScore, overall

OURS, THEIRS = "#c2410c", "#475569"
# Where a label may go, in order of preference: its offset in points, and its alignment.
PLACES = [
    ((6, 0), "left", "center"),
    ((-6, 0), "right", "center"),
    ((0, 6), "center", "bottom"),
    ((0, -6), "center", "top"),
    ((5, -5), "left", "top"),
    ((5, 5), "left", "bottom"),
]
MARKER_PIXELS = 10
LEFT_OUT = ("pcodec-8", "openzl", "gzip-9")  # close to a stronger neighbour, and in the tables


def _label(axes: Axes, points: list[tuple[str, str, tuple[float, float]]]) -> None:
    """Put each name in the first place where it covers no marker and no other name."""
    taken = [
        Bbox.from_bounds(*axes.transData.transform(point), 0, 0).padded(MARKER_PIXELS / 2)
        for _, _, point in points
    ]
    for name, colour, point in points:
        label = axes.annotate(name, point, (0, 0), textcoords="offset points", color=colour, size=8)
        for offset, across, up in PLACES:
            label.set(position=offset, ha=across, va=up)
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.containsx(box.x1):
                break
        taken.append(box)


def draw(files: list[FileScore], path: Path) -> None:
    codecs = [codec for codec in overall(files) if codec.encode_mb_s and codec.name not in LEFT_OUT]
    best = geometric_mean(file.size / file.peer_sizes[file.best_peer] for file in files)
    figure = Figure(figsize=(10, 4.6), dpi=130, layout="constrained")
    FigureCanvasAgg(figure)
    panels = dict(zip(("encode", "decode"), figure.subplots(1, 2, sharey=True), strict=True))
    labels = {}
    for direction, axes in panels.items():
        labels[axes] = [
            (c.name, OURS if c.ours else THEIRS, (getattr(c, f"{direction}_mb_s"), c.ratio))
            for c in codecs
        ]
        for _, colour, point in labels[axes]:
            axes.plot(*point, "o", color=colour, markersize=5)
        axes.axhline(best, color=THEIRS, ls=":", lw=1, label="the best peer for each file")
        axes.set(xscale="log", xlabel=f"{direction} speed (MB/s, one thread)")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.margins(0.08)
        axes.set_xlim(right=6 * axes.get_xlim()[1])  # room for the labels
        axes.grid(alpha=0.2)
        axes.spines[["top", "right"]].set_visible(False)
    panels["encode"].set_ylabel(f"compression ratio (geometric mean of {len(files)} files)")
    panels["encode"].legend(loc="lower left", frameon=False, fontsize=8)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # labels are placed by pixel, so nothing may move now
    for axes, points in labels.items():
        _label(axes, points)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
