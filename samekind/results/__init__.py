"""What users take away: assignments, searches and the answer log."""
