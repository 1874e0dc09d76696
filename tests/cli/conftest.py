import pytest

from course.cli import main, terminal


@pytest.fixture
def course(capsys):
    """Run a command in this process. Gives its exit code, its output and its errors."""
    terminal.console.cache_clear()
    yield lambda *arguments: (main([str(each) for each in arguments]), *capsys.readouterr())
    terminal.console.cache_clear()
