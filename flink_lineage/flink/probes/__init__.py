"""Changes a stream graph for tracing, and keeps its state restorable."""
