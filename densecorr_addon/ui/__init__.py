"""The sidebar tab and its settings."""
