"""`lsum evaluate`: generating summaries, keeping them, and scoring them."""
