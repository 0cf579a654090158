"""Lets Flink plan a job without running it, or changing anything."""
