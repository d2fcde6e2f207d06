"""The PyMC engine. Nothing outside this folder imports pymc, pytensor or arviz."""
