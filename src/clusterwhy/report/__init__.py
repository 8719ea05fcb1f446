"""Showing results: terminal text, plots and the HTML report."""
