"""What is known about a class of objects."""
