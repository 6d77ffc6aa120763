"""A head from photographs, by analysis and synthesis."""
