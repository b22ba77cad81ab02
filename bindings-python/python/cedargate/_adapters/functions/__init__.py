"""The adapter for typed functions."""
