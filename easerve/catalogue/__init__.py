"""The shop's items: what its file lists, the edits made since, stock, fields and tags."""
