"""A trained model: its parts, how it ranks, and how it is stored."""
