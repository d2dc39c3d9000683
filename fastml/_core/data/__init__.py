"""Where rows lie (memory, a mapped file or Dask), and how they are summarised, sampled and handed back."""
