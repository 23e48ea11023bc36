"""Options of the commands that take a classifier or detector through the hardware."""

import click

levels_option = click.option(
    "--levels", type=int, help="A detector's scales in each octave.  [default: its own]"
)
threshold_option = click.option(
    "--threshold", type=float, help="The score that a detection must beat.  [default: its own]"
)
