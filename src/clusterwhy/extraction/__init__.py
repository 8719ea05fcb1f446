"""Rules that imitate a black-box model."""
