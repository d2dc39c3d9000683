"""What every kernel builds on: vectors, views of dense and sparse matrices, working memory, sorting and moments."""

from .. import add_level_folders

add_level_folders(__path__)
