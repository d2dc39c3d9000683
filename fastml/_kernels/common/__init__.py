"""What every kernel builds on: vectors, views of matrices, working memory, sorting, moments, threads and Ctrl-C."""

from .. import add_level_folders

add_level_folders(__path__)
