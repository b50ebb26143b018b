"""From probabilities to questions."""
