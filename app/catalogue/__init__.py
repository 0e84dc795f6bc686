"""Reading and changing items."""
