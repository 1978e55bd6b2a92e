"""A comparison as a figure. This module needs matplotlib."""

import io
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from squashcomp.analysis.comparison import Comparison, Entry
from squashcomp.analysis.curves import cost_curve, regret_curve
from squashcomp.errors import InputError

COLOURS = {
    "plugin": "#D55E00",
    "squashed": "#0072B2",
    "bayes": "#009E73",
    "gamma": "#CC79A7",
    "alpha0": "#E69F00",
}
_LEVEL_DASHES = {"fast": ":", "default": "--", "max": "-."}
_TITLE_CHARACTERS = 90
_LINEAR_RANGE = 50


def _draw_regret(axes: Axes, comparison: Comparison, best: Entry) -> None:
    ends = {}
    for entry in comparison.in_family(best.family):
        if not entry.request.symmetric:
            counts, regrets = regret_curve(comparison, entry)
            width = 3 if entry.name in ("plugin", "gamma") else 1.5  # the next may lie on top
            axes.plot(counts, regrets, color=COLOURS[entry.name], label=entry.name, lw=width)
            ends[entry.name] = regrets[-1]
    sizes = np.abs(list(ends.values()))
    if sizes.max() > _LINEAR_RANGE * max(sizes.min(), 1):  # a prior far from the data
        axes.set_yscale("symlog", linthresh=max(sizes.min(), 1))
    limits = axes.get_ylim()
    slopes = {"plugin": best.variance_ratio or 0.0, "bayes": 1.0}
    for name, slope in slopes.items():
        line = ends[name] + slope * 0.5 * np.log2(counts / counts[-1])
        label = f"slope {slope:.3g}, as for i.i.d. data"
        axes.plot(counts, line, ":", color=COLOURS[name], label=label)
    axes.set(xscale="log", ylim=limits, xlabel="values seen, n", ylabel="bits a column")
    axes.set_title(f"Regret under {best.family} (slopes in ½ log₂ n)", fontsize="medium")


def _draw_cost(axes: Axes, comparison: Comparison, best: Entry) -> None:
    edges, bits = cost_curve(comparison, best)
    axes.stairs(bits, edges, baseline=None, color=COLOURS[best.request.model], label=best.name)
    for level, total in comparison.level_bits.items():
        mean = total / comparison.excerpt.values
        axes.axhline(mean, color="0.3", linestyle=_LEVEL_DASHES[level], label=f"{level}, overall")
    axes.set(xlabel="row", ylabel="bits a value", ylim=(0, None))
    axes.set_title("Cost along the data", fontsize="medium")


def plot(comparison: Comparison, title: str, kind: str = "png") -> bytes:
    """Cumulative regret in the best code's family, and that code's bits a value, as an image."""
    best = comparison.best
    if best is None:
        raise InputError("there is nothing to plot: the named codes take only integers")
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    for axes, draw in zip(figure.subplots(1, 2), (_draw_regret, _draw_cost), strict=True):
        draw(axes, comparison, best)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, fontsize="small")
        axes.grid(alpha=0.25)
    if len(title) > _TITLE_CHARACTERS:
        title = "…" + title[-_TITLE_CHARACTERS:]
    figure.suptitle(title, parse_math=False, usetex=False)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in any script is welcome
        figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()
