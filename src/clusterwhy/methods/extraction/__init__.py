"""Rules that imitate a model."""
