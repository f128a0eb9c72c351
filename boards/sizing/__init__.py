"""What a core will take and give on a board, with no tool run."""
