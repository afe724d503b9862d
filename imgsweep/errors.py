"""Errors whose message is meant for the user, who sees it without a traceback."""


class ImgsweepError(Exception):
    """Something stopped the work; the message names the cause and the remedy."""


class InputError(ImgsweepError, ValueError):
    """The data or the settings cannot be used as they are."""


class UnreadableImage(InputError):
    """One image cannot be decoded; the message is the reason, without the file's name."""


class FitError(ImgsweepError):
    """One combination cannot be fitted to this data; the others may."""


class Unavailable(InputError):
    """Something must be downloaded first, and cannot be."""


class GuestError(InputError):
    """Code from outside imgsweep, a plug-in or a user's function, is missing, has changed or fails."""
