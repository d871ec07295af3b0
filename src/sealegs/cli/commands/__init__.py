"""One module a command. Each defines a Typer `app`, which `sealegs.cli.app` mounts.

Every module here is imported to answer `--help`, so a command imports the library in its body.
"""
