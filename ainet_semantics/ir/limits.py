"""The stated limits of size, and the signal that a bound was reached."""

MAX_FILE_BYTES = 256 * 2**20
MAX_NESTING = 256
MAX_DIGITS = 250_000
MAX_VALUE_SIZE = 2**24
# Below MAX_NESTING, so that a log can always be read back.
MAX_LOGGED_NESTING = 250


class Cutoff(Exception):
    """A bound or an interruption ends the work early. The result is `incomplete`; the text says why."""
