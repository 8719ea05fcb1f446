"""CLASSIX: clusters of any shape, found by sorting."""
