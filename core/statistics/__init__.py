"""Point distribution models, and the measures by which a model is judged."""
