import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep_orchestrator.output.shell import command_line


@given(st.lists(st.text("ab '\"$`\\*?;&é")))
def test_a_posix_shell_gets_the_arguments_back(arguments):
    assert shlex.split(command_line(*arguments, platform="linux")) == ["imgsweep", *arguments]


@pytest.mark.parametrize(
    ("argument", "quoted"),
    [
        (r"C:\runs\tile-1", r"C:\runs\tile-1"),
        (r"C:\Ann's photos", '"C:\\Ann\'s photos"'),
        ("R&D", '"R&D"'),
        ("64,16", '"64,16"'),
        ("my photos\\", '"my photos\\\\"'),
        ("Ann's $5", "'Ann''s $5'"),
        ("", '""'),
    ],
)
def test_windows(argument, quoted):
    assert command_line("export", argument, platform="win32") == f"imgsweep export {quoted}"
