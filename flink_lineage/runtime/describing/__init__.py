"""Turns what Flink is about to run into the job's lineage."""
