"""Checks on the samples that need no test: labels, donors, sex, duplicates, quality, and the sheet's columns."""
