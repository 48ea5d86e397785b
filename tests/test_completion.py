"""What the program tells the shells' completion scripts. tests/packages.py tries the scripts themselves."""

import re

import pytest


def candidates(spile, line):
    printed = spile.run("--complete", *line.split(" ")).assert_done().stdout
    return [each.split("\t")[0] for each in printed.splitlines()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("re", ["replicate", "restore"]),
        ("-w flow flow re", ["resume", "restart"]),
        ("--json cds ", ["check", "explain"]),
        ("replicate erp status --dr", ["--dry-run"]),
        ("replicate erp --capture ", ["keys", "rows", "compare", "timestamp"]),
        ("sql --format = c", ["csv"]),
        ("sql -f ", []),
        ("replicate --reload ", []),
        ("nonsense -- - ---x --bad \t", []),
    ],
)
def test_commands_options_and_choices_are_offered(spile, line, expected):
    assert candidates(spile, line) == expected
    assert not spile.workspace.exists()


def test_every_option_of_the_help_is_offered(spile):
    listed = re.findall(r"^ +(?:-\w, +)?(--[\w-]+)", spile.run("replicate", "--help").stdout, re.MULTILINE)
    assert len(listed) > 20 and set(listed) <= set(candidates(spile, "replicate -"))
