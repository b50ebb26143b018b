"""A strategy rates items: the higher, the sooner one is asked about. `docs/methods.md` has each."""
