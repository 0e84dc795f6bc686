"""What the placements earn."""
