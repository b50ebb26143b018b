"""A project in one process, with no servers."""
