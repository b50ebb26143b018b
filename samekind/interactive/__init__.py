"""A project at a terminal or in a notebook: its summary, its plot, and its questions."""
