"""A clusterer turns the answered rows into a probability for every row and group."""
