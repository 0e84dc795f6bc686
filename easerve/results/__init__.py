"""What the lists earn: an order line's revenue, and an experiment's verdict."""
