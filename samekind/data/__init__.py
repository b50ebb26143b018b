"""Rows, their columns and their cells. Nothing here learns."""
