"""Hears of every submission, whichever way it is made."""
