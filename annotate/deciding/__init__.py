"""From what reviewers said to decisions, and from decisions to the table."""
