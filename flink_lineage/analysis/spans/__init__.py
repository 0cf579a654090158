"""Questions over the spans of traced records."""
