"""One module for each on-disk layout. Each has `find_items(root, split, recipe) -> list[Item]`."""
