"""A comparison as tables, figures and the HTML report."""
