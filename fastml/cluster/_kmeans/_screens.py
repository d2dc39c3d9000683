"""What the screens of dense rows keep for all the runs of a fit: a float32 encoder, and the rows in 16 bits."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core.data.aligned import aligned_empty
from ..._core.data.summation import shared_blocks
from ..._core.parallel.blocks import map_blocks, spans
from ..._distances.screen import Bracket, float_encoder, sample_rows
from ..._kernels.distances.quantize import PANEL_WIDTH, Encoder
from ..._kernels.kmeans.quantizing import IS_QUICKER, NORM_LIMIT, quantize_panels, quantize_rows
from ._points import Points

_MIN_QUANTIZED_ROWS = 2000
_SAMPLED_VALUES, _MIN_SAMPLED_ROWS, _MAX_SAMPLED_ROWS = 1 << 14, 64, 512
_OUTLYING_SHARE = 1 / 128  # of the sample, which does not set the scale
_HEADROOM = 1.25  # by which a row may be longer than the rest of the sample


class Quantized(NamedTuple):
    """See _kernels/kmeans/quantized.pxd."""

    rows: np.ndarray  # indexed by panel, line and lane
    scale: float
    residual: float  # the largest of any row


class Screens:
    """Everything is made on first use. The rounded rows take half the size of X in float32, and need `may_copy`."""

    def __init__(self, points: Points, may_copy: bool) -> None:
        self.points, self.is_quantizable = points, may_copy and IS_QUICKER and points.n_rows >= _MIN_QUANTIZED_ROWS
        self._by_lanes: dict[int, Quantized] = {}

    @cached_property
    def encoding(self) -> tuple[Encoder, Bracket, float] | None:
        """The encoder, its bracket and its unit, or None if float32 cannot screen such rows."""
        return float_encoder(self.points.dense_X, self.points.metric)

    def quantized(self, in_panels: bool) -> Quantized | None:
        """Return the rounded rows, with a lane for each row of a panel or with a panel for each row."""
        lanes = PANEL_WIDTH if in_panels else 1
        if self.is_quantizable and lanes not in self._by_lanes:
            self._by_lanes[lanes] = self._quantize(lanes)
        return self._by_lanes.get(lanes)

    def _quantize(self, lanes: int) -> Quantized:
        assert self.encoding is not None
        points, encoder, scale = self.points, self.encoding[0], self._scale()
        rounded = aligned_empty((-(-points.n_rows // lanes), 1 + (points.n_features + 1) // 2, lanes), np.float32)

        def quantize(panels: slice) -> float:
            block = points.dense_block(slice(panels.start * lanes, panels.stop * lanes))
            if lanes == 1:
                return quantize_rows(encoder, block, scale, rounded[panels, :, 0])
            return quantize_panels(encoder, block, scale, rounded[panels])

        blocks = spans(len(rounded), -(-shared_blocks(points.X)[0].stop // lanes))
        return Quantized(rounded, scale, max(map_blocks(quantize, blocks, label="Rounding")))

    @np.errstate(all="ignore")
    def _scale(self) -> float:
        """Return the factor on the encoder's words that leaves nearly all rows within the limit."""
        assert self.encoding is not None
        points, (encoder, _, unit) = self.points, self.encoding
        count = min(max(_SAMPLED_VALUES // points.n_features, _MIN_SAMPLED_ROWS), _MAX_SAMPLED_ROWS)
        words = (sample_rows(points.dense_X, points.metric, count) - encoder.origin) * unit
        squares = np.sort(np.einsum("ij,ij->i", words, words))
        norm = min(max(math.sqrt(squares[-1 - int(len(squares) * _OUTLYING_SHARE)]), 1 / 4), 1e6)
        scale = NORM_LIMIT / (_HEADROOM * norm)
        if scale * unit >= 4:  # whole numbers, such as pixels, then need no rounding
            scale = math.floor(scale * unit) / unit
        return float(np.float32(scale))
