"""A core with a lane for every node, which classifies a sample every clock."""
