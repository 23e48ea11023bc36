"""Options that pick out part of an image."""

import click


def _region(text: str) -> tuple[int, ...]:
    numbers = text.strip("()[] ").replace(",", " ").split()
    if len(numbers) != 4 or not all(number.isdecimal() for number in numbers):
        raise click.BadParameter(f"give four whole numbers, such as 0,0,640,480, not {text!r}")
    return tuple(map(int, numbers))


region_option = click.option(
    "--region",
    type=_region,
    metavar="X,Y,WIDTH,HEIGHT",
    help="Limit the histogram to a rectangle, in pixels from the top left.",
)
