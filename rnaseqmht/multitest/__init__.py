"""From the evidence of many tests to calls: the W sequence, the networks and the classical procedures."""
