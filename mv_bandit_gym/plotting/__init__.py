"""What all figures share, and the figure of the arms themselves."""
