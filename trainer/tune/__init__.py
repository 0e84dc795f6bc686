"""Choose open parameters on a validation split of the training data."""
