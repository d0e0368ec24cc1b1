"""The ways in which a target gets its score."""
