"""Users' events, histories and erasure."""
