"""From the answer log to neighborhoods."""
