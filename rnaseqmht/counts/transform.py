"""Counts on scales that suit plots."""

import numpy as np


def normalise(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Counts as a sample of typical depth would give them. Offsets are natural logs that broadcast to the counts."""
    return counts * np.exp(-offsets)


def stabilise(normalised: np.ndarray, noise_variance: float) -> np.ndarray:
    """A scale on which a count's variance, mean + noise_variance * mean**2, is constant; log2 for large counts."""
    return (2 * np.arcsinh(np.sqrt(noise_variance * normalised)) - np.log(4 * noise_variance)) / np.log(2)
