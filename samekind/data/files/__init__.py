"""Reading and writing files as a stream of tables."""
