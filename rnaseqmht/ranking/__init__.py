"""The main job: joins design, counts, evidence and multiple testing into a ranking."""
