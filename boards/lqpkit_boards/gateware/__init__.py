"""The logic around the core on a board."""
