"""``mht.metrics``: how good calls and scores are when the truth is known."""

from rnaseqmht.multitest.metrics import Curve, Outcomes, cohens_d, outcomes, power, precision_recall, roc

__all__ = ["Curve", "Outcomes", "cohens_d", "outcomes", "power", "precision_recall", "roc"]
