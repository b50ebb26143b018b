"""All that a scorer or an offline user needs. Nothing here imports the learning."""
