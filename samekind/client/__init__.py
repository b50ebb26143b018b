"""Projects on a running service, over HTTP."""
