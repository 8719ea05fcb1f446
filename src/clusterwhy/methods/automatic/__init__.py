"""Finding clusters with no settings."""
