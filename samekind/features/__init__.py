"""Items to vectors: tables, the roles of their columns, scaling and text."""
