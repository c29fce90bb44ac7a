"""The sliding windows of reduce_window, select_and_scatter and conv (SPEC.md, "Windows")."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from ..errors import trap_unless
from .shapes import pad

FIELDS = "strides: [size], low: [size], high: [size], input_dilation: [size], window_dilation: [size]"


@dataclass
class Window:
    shape: list[int]
    strides: list[int]
    low: list[int]
    high: list[int]
    input_dilation: list[int]
    window_dilation: list[int]

    def positions(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        steps = self.strides + self.input_dilation + self.window_dilation
        trap_unless(all(step >= 1 for step in steps), "a stride or a dilation is less than 1")
        counts = []
        for axis, size in enumerate(input_shape):
            padded = dilated(size, self.input_dilation[axis]) + self.low[axis] + self.high[axis]
            room = padded - dilated(self.shape[axis], self.window_dilation[axis])
            counts.append(room // self.strides[axis] + 1 if padded > 0 and room >= 0 else 0)
        return tuple(counts)

    def taps(self, x: ndarray, hole: ndarray) -> Iterator[ndarray]:
        """For each place in the window, in row-major order, yields what lies there at every position."""
        positions = self.positions(x.shape)
        if 0 in positions:
            return
        padded = pad(x, hole, low=self.low, high=self.high, interior=[step - 1 for step in self.input_dilation])
        for place in np.ndindex(*self.shape):
            starts = [index * step for index, step in zip(place, self.window_dilation)]
            spans = zip(starts, positions, self.strides)
            yield np.asarray(padded[tuple(slice(start, start + count * step, step) for start, count, step in spans)])


def dilated(size: int, dilation: int) -> int:
    return (size - 1) * dilation + 1 if size > 0 else 0
