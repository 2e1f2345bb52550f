"""Stan programs."""
