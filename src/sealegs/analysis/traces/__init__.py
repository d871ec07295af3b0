"""Finding runs, and reading their traces as series over steps."""
