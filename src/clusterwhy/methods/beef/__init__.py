"""BEEF and aspBEEF: boxes for each label, by a heuristic or proven optimal."""
