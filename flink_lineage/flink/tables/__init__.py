"""Reads what the table API knows: tables, statements and logical plans."""
