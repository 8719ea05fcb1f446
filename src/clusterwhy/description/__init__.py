"""Describing clusters that are given."""
