"""Reading files and data frames, and deciding what each column is."""
