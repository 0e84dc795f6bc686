"""The files, the posted events and the catalogue, joined into what a model learns from."""
