"""The matplotlib plots."""
