"""Rule sets as programs for other engines."""
