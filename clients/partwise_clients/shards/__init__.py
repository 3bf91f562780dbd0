"""Learning shares of a source side by side, in local processes or on a Dask cluster, to be merged."""
