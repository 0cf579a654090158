"""Copies the stream graph of a submission, and the connectors at its ends."""
