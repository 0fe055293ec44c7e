"""One result model, and a thin renderer for each format."""
