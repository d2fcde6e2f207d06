"""Charts of a ranking: described once as plain data, then drawn by matplotlib or in the report."""
