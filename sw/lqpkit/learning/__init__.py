"""From images to a model: count the patterns, cluster them and compile the tables."""
