"""Finding clusters."""
