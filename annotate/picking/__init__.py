"""Which rows go to reviewers: all of a kind, a sample, or a classifier's picks."""
