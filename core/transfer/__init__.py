"""What is carried across a finished warp: colour, rigs and attributes."""
