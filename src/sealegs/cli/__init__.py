"""The `sealegs` command: parse arguments, call the library, print."""
