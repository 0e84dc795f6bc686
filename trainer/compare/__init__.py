"""`easerve evaluate`: several models, side by side."""
