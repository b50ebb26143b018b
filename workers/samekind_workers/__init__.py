"""Ray actors and their coordinator: thin shells around `samekind.learning`."""
