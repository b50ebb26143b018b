"""The slow loop: a classifier that is trained on every answer, beside the clusterer."""
