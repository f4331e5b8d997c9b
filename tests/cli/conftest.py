import pytest

from tagstruct.cli import main


@pytest.fixture
def tagstruct(capsys):
    """A function that runs a command, checks its exit status, and returns its output or its error."""

    def run(*argv, status=0):
        assert main(list(map(str, argv))) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run
