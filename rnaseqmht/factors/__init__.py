"""Hidden factors: learning them, and how far a contrast may be adjusted for them."""
