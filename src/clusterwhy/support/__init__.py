"""Plumbing that every other folder may use: errors, compilation, threads, safe writes."""
