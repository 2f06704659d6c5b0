"""Numbers on the command line."""

import argparse
from collections.abc import Callable


def whole(least: int, most: int = 100_000) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return number
