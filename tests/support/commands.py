"""Running a command in this process. Its errors are raised, not printed."""

from typer.testing import CliRunner

from sealegs.cli.app import app


def invoke(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
