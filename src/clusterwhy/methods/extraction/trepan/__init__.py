"""Trepan: a tree with m-of-n tests."""
