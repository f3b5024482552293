"""Spares Matplotlib's tests work that they would repeat. Every figure is still drawn, to the same pixels.

Saving one figure lays out its ticks and labels dozens of times over. The functions below remember such results
under all that they depend on, which is known only for the pinned version: any other runs as it is.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
import io
import weakref
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, MaxNLocator, NullLocator
from PIL import Image

MOST_REMEMBERED = 2048


def remember_ticks() -> None:
    compute = MaxNLocator._raw_ticks
    known: dict[object, Any] = {}

    def _raw_ticks(self: Any, vmin: Any, vmax: Any) -> Any:
        if type(vmin) is not float or type(vmax) is not float or len(known) > MOST_REMEMBERED:
            return compute(self, vmin, vmax)
        space = self.axis.get_tick_space() if self._nbins == "auto" and self.axis is not None else None
        settings = self._nbins, self._integer, self._min_n_ticks, matplotlib.rcParams["axes.autolimit_mode"]
        key = repr((vmin, vmax, space, settings)), self._extended_steps.dtype, self._extended_steps.tobytes()
        if key not in known:
            known[key] = compute(self, vmin, vmax)
        return known[key].copy()

    MaxNLocator._raw_ticks = _raw_ticks


def shorten_empty_minor_ticks() -> None:
    """Where there are no minor ticks, none can overlap a major one."""
    compute = Axis.get_minorticklocs

    def get_minorticklocs(self: Any) -> Any:
        if type(self.minor.locator) is not NullLocator or type(self.major.locator) is not AutoLocator:
            return compute(self)
        if self.remove_overlapping_locs:
            self.get_view_interval()  # this settles any pending autoscaling, as the full way does
        return np.asarray([])

    Axis.get_minorticklocs = get_minorticklocs


def remember_text_layouts() -> None:
    """Like Matplotlib's own cache of text metrics, this one lasts as long as a renderer."""
    compute = Text._get_layout
    by_renderer: weakref.WeakKeyDictionary[Any, dict[object, Any]] = weakref.WeakKeyDictionary()

    def _get_layout(self: Any, renderer: Any) -> Any:
        if type(self) is not Text or type(renderer) is not RendererAgg or self._wrap or self._usetex:
            return compute(self, renderer)
        known = by_renderer.setdefault(renderer, {})
        if len(known) > MOST_REMEMBERED:
            return compute(self, renderer)
        alignment = self._multialignment, self._horizontalalignment, self._verticalalignment, self._rotation_mode
        numbers = repr((self.figure.dpi, self._linespacing, self.get_rotation()))
        key = self.get_text(), self._parse_math, hash(self._fontproperties), alignment, numbers
        if key not in known:
            known[key] = compute(self, renderer)
        box, lines, descent = known[key]
        return box.frozen(), list(lines), descent

    Text._get_layout = _get_layout


def compress_lightly() -> None:
    """The tests read their pictures straight back, so the size of the file does not matter."""
    save = Image.SAVE["PNG"]

    def save_png(image: Any, *args: Any, **kwargs: Any) -> Any:
        image.encoderinfo.setdefault("compress_level", 1)
        return save(image, *args, **kwargs)

    Image.SAVE["PNG"] = save_png


def draw_once() -> None:
    """Fill the caches of fonts and of the parser for formulas. It goes round pyplot, which stays as imported."""
    figure = Figure()
    FigureCanvasAgg(figure)
    axes = figure.add_subplot(title="$x^2$", xlabel="x")
    axes.plot([0, 1], label="line")
    axes.legend()
    figure.savefig(io.BytesIO(), format="raw", bbox_inches="tight")


if matplotlib.__version__ == "3.8.4":
    draw_once()
    remember_ticks()
    shorten_empty_minor_ticks()
    remember_text_layouts()
    compress_lightly()
