"""Live events, and erasure."""
