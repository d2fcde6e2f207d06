"""Formulas, contrasts and checks on the experiment."""
