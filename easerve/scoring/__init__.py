"""From histories to scores: S as a dense or a sparse matrix, LRec, and new items."""
