"""Everything on one machine: Redis, the workers and the API under one parent."""
