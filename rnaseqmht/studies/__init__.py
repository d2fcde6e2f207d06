"""The simulation studies of the paper and the thesis."""
