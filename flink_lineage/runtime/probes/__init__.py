"""Decides where a traced job's probes go, and what each is told."""
