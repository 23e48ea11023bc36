"""The comparisons that the two papers made."""

PARTS = ":parts"  # after the features of a row that has parts

STUDIES = {
    "paper": ("fhog", "lbp", "ltp", "lqp", "lqp+fhog"),
    "codings": ("lqp", "lqp-soft", "lqp-forest", "lqp-cells", "wld", "wld-rgb", "wld-multi"),
    "part-study": (
        *("fhog", "hog-both", "hog-signed", "hog-unsigned"),
        *("lbp-square", "lbp-square-hard", "hsv", "rgb"),
        *(features + PARTS for features in ("fhog", "lbp-square", "lqp", "lqp+fhog")),
    ),
}
