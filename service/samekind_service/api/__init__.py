"""The HTTP API. It is stateless and never imports Ray."""
