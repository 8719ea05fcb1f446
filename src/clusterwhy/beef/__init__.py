"""Boxes by heuristic and by exact search, and the balanced explanations that they give."""
