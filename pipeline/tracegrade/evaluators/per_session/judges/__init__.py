"""The models that judge, and how they are called."""
