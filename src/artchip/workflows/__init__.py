"""What the commands do, from rows and models to figures and files."""
