"""From constraints and representation to a probability for every row and group."""
