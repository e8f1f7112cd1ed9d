"""One look for every figure: a column wide, and readable without telling red from green."""

import colorsys
import math
import textwrap
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from gec_study.reports.text import one_line
from gec_study.scoring.scores import Measure
from gec_study.study.results import Axis

COLUMN_INCHES = 3.2
# Okabe and Ito's colours. Markers and dashes say the same again, for print in grey.
COLOURS: tuple[str, ...] = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
# Paul Tol's, for further series.
COLOURS += ("#882255", "#999933", "#332288", "#8C510A")
MARKERS = "os^DvPX<>*h"
DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
GREY = "#666666"
SYMBOLS = {"mask_ratio": "mask ratio δ", "kl_weight": "KL weight α", "noise": "noise β"}
CHINESE_FONTS = ("Noto Sans CJK SC", "WenQuanYi Zen Hei", "PingFang SC", "Microsoft YaHei")


def font_families() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)]


@cache
def _settings() -> dict[Any, Any]:
    return {
        "font.family": font_families(),
        "font.size": 7.5,
        "legend.fontsize": 7,
        "legend.frameon": False,
        "axes.titlesize": 7.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": "#E4E4E4",
        "lines.linewidth": 1.1,
        "lines.markersize": 4,
        "savefig.dpi": 300,
        # Publishers refuse Type 3 fonts.
        "pdf.fonttype": 42,
        # A name that holds $ or _ is not a formula.
        "text.parse_math": False,
        "text.usetex": False,
    }


def figure_style() -> AbstractContextManager[None]:
    """Over matplotlib's defaults, so that a personal matplotlibrc changes nothing."""
    return matplotlib.style.context(["default", _settings()])


def new_figure(height: float = 2.4) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(COLUMN_INCHES, height), layout="constrained")
    return figure, figure.add_subplot()


def colour(index: int) -> str:
    """No two indices share one."""
    if index < len(COLOURS):
        return COLOURS[index]
    return to_hex(colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.55 + 0.2 * (index % 3), 0.75))


def system_colour(index: int) -> str:
    """Black for the baseline, which comes first, and then the colours in order."""
    return colour(index - 1) if index else "#000000"


def system_dot(plot: Axes, place: tuple[float, float], index: int, score: float) -> Line2D:
    """Where dots overlap, the one with the higher score is on top."""
    (dot,) = plot.plot(*place, marker(index), color=system_colour(index), markersize=6)
    dot.set(markeredgecolor="white", markeredgewidth=0.5, zorder=4 + math.atan(score / 100))
    return dot


def within_scale(plot: Axes, side: str, measure: Measure) -> None:
    """Ends an axis of percentages at 0 and 100. Marks that lie on an end are drawn whole."""
    if measure.factor != 100:
        return
    low, high = getattr(plot, f"get_{side}lim")()
    if low < 0 or high > 100:
        getattr(plot, f"set_{side}lim")(max(min(low, 99), 0), min(max(high, 1), 100))
        for line in plot.lines:
            line.set_clip_on(line.get_marker() == "None")


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def wrapped(text: object, width: int = 40, lines: int | None = None) -> str:
    """Give `lines` to cut a name short. A set's label is never cut, since its remarks come last."""
    cut: dict[str, Any] = {"max_lines": lines, "placeholder": "…"}
    return textwrap.fill(one_line(str(text)), width, break_on_hyphens=False, **cut)


def legend_below(figure: Figure, entries: list[tuple[Any, str]]) -> None:
    """The figure grows by the legend's height, so that it never covers or squeezes the data."""
    if not entries:
        return
    labels = [wrapped(label, 44, 2) for _, label in entries]
    columns = 2 if max(map(len, labels)) <= 20 else 1
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.15 * -(-lines // columns))
    handles = [handle for handle, _ in entries]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def show_dimension(plot: Axes, side: str, axis: Axis) -> None:
    plot.set(**{f"{side}label": wrapped(SYMBOLS.get(axis.name, axis.name), 30, 2)})
    if axis.log:
        plot.set(**{f"{side}scale": "log"})
        ticks = plot.xaxis if side == "x" else plot.yaxis
        plain = FuncFormatter(lambda value, _: f"{value:g}")
        ticks.set_major_formatter(plain)
        low, high = axis.range or (1, 1)
        ticks.set_minor_formatter(NullFormatter())
        if high / low < 20:
            ticks.set_ticks([float(f"{end:.2g}") for end in (low, (low * high) ** 0.5, high)])
