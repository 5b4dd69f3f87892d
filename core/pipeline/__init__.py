"""How a run is put together: its blocks of input, its engine, its plug-ins and its stages in one process."""
