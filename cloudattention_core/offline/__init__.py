"""Jobs on recorded data: a point file, a bag or a directory."""
