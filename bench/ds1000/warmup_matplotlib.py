"""Spares Matplotlib's tests work that they would repeat. Every figure is still drawn, to the same pixels.

Saving one figure measures its text dozens of times over. The functions below remember such results under all
that they depend on, which is known only for the pinned version: any other runs as it is.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
import io
import weakref
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg, get_hinting_flag
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox, BboxBase
from PIL import Image

MOST_REMEMBERED = 2048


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


def remember_text_sizes() -> None:
    """Matplotlib forgets them with each renderer, and saving a figure takes three."""
    compute = RendererAgg.get_text_width_height_descent
    known: dict[object, Any] = {}

    def get_text_width_height_descent(self: Any, s: Any, prop: Any, ismath: Any) -> Any:
        if ismath is not False or type(s) is not str or not s.isascii() or len(known) > MOST_REMEMBERED:
            return compute(self, s, prop, ismath)
        key = s, self._prepare_font(prop), prop.get_size_in_points(), self.dpi, get_hinting_flag()
        if key not in known:
            known[key] = compute(self, s, prop, ismath)
        return known[key]

    RendererAgg.get_text_width_height_descent = get_text_width_height_descent


def unite_boxes_at_once() -> None:
    """Take two reductions in all, in place of four a box."""
    compute = BboxBase.union

    def union(bboxes: Any) -> Any:
        corners = [box.get_points() for box in bboxes] if type(bboxes) is list else []
        if not corners or any(type(points) is not np.ndarray for points in corners):
            return compute(bboxes)
        points = np.concatenate(corners)
        return Bbox([points.min(axis=0), points.max(axis=0)])

    BboxBase.union = staticmethod(union)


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
    remember_text_layouts()
    remember_text_sizes()
    unite_boxes_at_once()
    compress_lightly()
    draw_once()
