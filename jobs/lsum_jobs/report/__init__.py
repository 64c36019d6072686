"""`lsum report`: systems compared on one page, and in tables."""
