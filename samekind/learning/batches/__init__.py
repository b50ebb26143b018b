"""A batch rule picks rows that are worth asking about together."""
