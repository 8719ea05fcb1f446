"""The compiled searches that methods share."""
