"""Several environments behind one, which offers a `variant` axis and spaces that hold them all."""
