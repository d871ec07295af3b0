"""Python values as a JSON tree and a table of arrays, and back, with their types and no pickle."""
