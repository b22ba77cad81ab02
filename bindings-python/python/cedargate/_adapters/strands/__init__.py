"""The adapter for Strands."""
