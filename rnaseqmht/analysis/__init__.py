"""The pipeline: it joins the parts, from counts and a design to a ranking."""
