"""Experiments with known answers: to train a network on, or to check an analysis against."""
