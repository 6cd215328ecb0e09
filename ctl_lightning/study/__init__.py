"""Studies: `benchmark` runs a suite into a `folder`, and `report` turns that into tables and figures."""
