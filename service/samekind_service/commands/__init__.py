"""What the commands do. `cli.py` declares them, and imports these only when one runs."""
