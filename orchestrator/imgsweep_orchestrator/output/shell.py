"""Commands for people to paste into the shell of the machine that ran imgsweep."""

import re
import shlex
import sys

from imgsweep_orchestrator.text import plain


def command_line(*arguments: object, platform: str = sys.platform) -> str:
    """`imgsweep` with these arguments, each quoted so that it arrives as it is."""
    quote = _quote_for_windows if platform == "win32" else shlex.quote
    return plain(" ".join(["imgsweep", *(quote(str(argument)) for argument in arguments)]))


def _quote_for_windows(word: str) -> str:
    """Double quotes serve both cmd and PowerShell. What either would expand inside them is quoted for PowerShell."""
    if re.fullmatch(r"[\w./\\:+-]+", word):
        return word
    if re.search('[$`%!"\u201c-\u201e]', word):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'  # a lone backslash would escape the closing quote
