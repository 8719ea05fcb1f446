"""Columns, tables and labels: deciding what each column is, reading its cells, encoding and sampling."""
