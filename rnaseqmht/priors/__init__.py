"""What all genes say of variances and effects."""
