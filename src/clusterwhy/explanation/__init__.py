"""``explain``, its result, and saving and loading."""
