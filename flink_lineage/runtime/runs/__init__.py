"""Follows a submitted job to its end, from its driver or from outside."""
