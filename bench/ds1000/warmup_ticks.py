"""Spares Matplotlib's axes work that they would repeat: saving one figure places and labels its ticks dozens of times.

A result is remembered under all that it depends on. That is known only for the pinned version; others run as they are.
"""

# mypy: disable-error-code="import-not-found, import-untyped"
from typing import Any

import matplotlib
import numpy as np
from matplotlib import transforms
from matplotlib.axis import Axis, XAxis, XTick, YAxis, YTick
from matplotlib.ticker import AutoLocator, MaxNLocator, NullLocator, ScalarFormatter

MOST_TICK_RESULTS = 2048


def remember_ticks() -> None:
    compute = MaxNLocator._raw_ticks
    known: dict[object, Any] = {}

    def _raw_ticks(self: Any, vmin: Any, vmax: Any) -> Any:
        if type(vmin) is not float or type(vmax) is not float or len(known) > MOST_TICK_RESULTS:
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


def remember_tick_space(kind: Any) -> None:
    compute = kind.get_tick_space
    known: dict[object, Any] = {}

    def get_tick_space(self: Any) -> Any:
        box, scale = self.axes.transAxes, self.figure.dpi_scale_trans
        if type(box) is not transforms.BboxTransformTo or len(known) > MOST_TICK_RESULTS:
            return compute(self)
        size = self._major_tick_kw.get("labelsize", matplotlib.rcParams[kind.axis_name + "tick.labelsize"])
        key = box.get_matrix().tobytes(), scale.get_matrix().tobytes(), repr((size, matplotlib.rcParams["font.size"]))
        if key not in known:
            known[key] = compute(self)
        return known[key]

    kind.get_tick_space = get_tick_space


def remember_labels() -> None:
    compute = ScalarFormatter.format_ticks
    known: dict[object, Any] = {}

    def format_ticks(self: Any, values: Any) -> Any:
        # A program may have replaced one of this formatter's methods.
        plain = type(self) is ScalarFormatter and not self._useLocale and not any(map(callable, vars(self).values()))
        floats = type(values) is np.ndarray and values.dtype == float and values.ndim == 1
        if not plain or not floats or len(values) < 2 or len(known) > MOST_TICK_RESULTS:
            return compute(self, values)
        offset = self._useOffset, self._offset_threshold, None if self._useOffset else self.offset
        style = self._scientific, self._powerlimits, self._usetex, self._useMathText
        view = tuple(self.axis.get_view_interval())
        key = values.tobytes(), view, repr((offset, style, matplotlib.rcParams["axes.unicode_minus"]))
        if key not in known:
            known[key] = compute(self, values), self.offset, self.orderOfMagnitude, self.format
        labels, self.offset, self.orderOfMagnitude, self.format = known[key]
        self.locs = values
        return list(labels)

    ScalarFormatter.format_ticks = format_ticks


def leave_ticks_in_place(kind: Any, line_data: str, label_place: str) -> None:
    """Moving a tick to where it is makes its three lines build their paths again."""
    move = kind.update_position

    def update_position(self: Any, loc: Any) -> Any:
        old = self._loc
        if type(loc) is not np.float64 or type(old) is not np.float64 or loc.hex() != old.hex():
            return move(self, loc)
        for line in self.tick1line, self.tick2line, self.gridline:
            data = getattr(line, line_data)
            if type(data) is not tuple or len(data) != 1 or data[0] is not old:
                return move(self, loc)
        if getattr(self.label1, label_place) is not old or getattr(self.label2, label_place) is not old:
            return move(self, loc)
        self.stale = True
        return None

    kind.update_position = update_position


def compare_as_floats() -> None:
    """Python's floats give what NumPy's arrays of one number do, in a tenth of the time."""
    compute = transforms._interval_contains_close

    def _interval_contains_close(interval: Any, val: Any, rtol: float = 1e-10) -> Any:
        if type(interval) is type(val) is np.ndarray and interval.dtype == val.dtype == float and not val.ndim:
            return compute(interval.tolist(), val.item(), rtol)
        return compute(interval, val, rtol)

    transforms._interval_contains_close = _interval_contains_close


if matplotlib.__version__ == "3.8.4":
    remember_ticks()
    shorten_empty_minor_ticks()
    remember_tick_space(XAxis)
    remember_tick_space(YAxis)
    remember_labels()
    leave_ticks_in_place(XTick, "_xorig", "_x")
    leave_ticks_in_place(YTick, "_yorig", "_y")
    compare_as_floats()
