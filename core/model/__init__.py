"""What is known about a class of objects, and how it is learned."""
