"""Scorecards: points for a few columns, of which the highest sum wins."""
