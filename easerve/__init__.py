"""What the trainer and the service share: the model, its registry, state and settings."""
