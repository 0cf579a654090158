"""Takes a script to its lineage without running its job."""
