"""Validation, filtering, normalisation, hidden factors and pseudobulk."""
