"""A shop owner's first questions: is it working, is it any good, and what needs attention."""
