"""When sparse rows repay a copy in column tiles, and the blocks of that copy."""

from .._core.parallel.blocks import even_spans, map_blocks
from .._core.validation.sparse import SparseMatrix, row_block
from .._kernels.linear.column_tiles import TILE_ROWS, ColumnTiles

_MAX_MODELS = 3  # tiles take a pass for each, where CSR rows take one for a vector of them
_MAX_COLUMNS_PER_ROW = 2  # in wider data, such as text, too few entries belong to long runs
_MAX_COLUMNS = 2**31 // TILE_ROWS - 1  # a tile counts its entries in 32 bits
_MIN_ROWS = 1024  # in a block
_MIN_BLOCK_VALUES, _MAX_BLOCK_VALUES, _SHARED_BLOCKS = 1 << 17, 1 << 20, 16
_VALUES_PER_FEATURE = 3  # in a block, so that clearing and merging its gradient is the smaller cost


def suits_tiles(X: SparseMatrix, n_models: int) -> bool:
    """Return whether tiles are the quicker layout. Making one visits every column, so it needs as many values."""
    n_rows, n_features = X.shape
    is_narrow = n_features <= min(_MAX_COLUMNS_PER_ROW * n_rows, _MAX_COLUMNS)
    return n_models <= _MAX_MODELS and n_rows >= _MIN_ROWS and is_narrow and X.nnz * TILE_ROWS >= n_rows * n_features


def tiled_blocks(X: SparseMatrix, n_jobs: int | None) -> list[tuple[slice, ColumnTiles]]:
    """Return blocks of rows that depend on X alone, each with its tiles."""
    most = min(X.nnz // max(_MIN_BLOCK_VALUES, _VALUES_PER_FEATURE * X.shape[1]), X.shape[0] // _MIN_ROWS)
    n_blocks = min(most // 2 * 2, max(_SHARED_BLOCKS, X.nnz // _MAX_BLOCK_VALUES)) or 1
    return map_blocks(lambda rows: (rows, ColumnTiles(row_block(X, rows))), even_spans(X.shape[0], n_blocks), n_jobs)
