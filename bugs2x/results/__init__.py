"""What is done with draws: summaries, agreement and files."""
