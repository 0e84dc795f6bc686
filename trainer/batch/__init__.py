"""Files for an e-mail: a list for each customer, and the customers for an item."""
