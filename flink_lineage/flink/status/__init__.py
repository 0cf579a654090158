"""Asks Flink how a submitted job is going."""
