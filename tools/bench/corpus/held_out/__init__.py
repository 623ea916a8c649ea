"""The third of the corpus that only measures. Tuning on it would spoil its figures."""
