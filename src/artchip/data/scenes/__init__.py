"""Reading scenes and their ground truth."""
