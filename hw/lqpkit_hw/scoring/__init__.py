"""The scoring stage, which turns cells into classes or detections, and its reducer."""
