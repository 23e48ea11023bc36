"""The `lqpkit` command: a thin layer on the Python functions."""
