"""The learner's state as plain values, for people."""
