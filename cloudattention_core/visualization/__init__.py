"""Images and Rerun recordings of results."""
