"""Run records and the leaderboards made of them."""
