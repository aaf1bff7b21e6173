"""Understanding a table of counts, whatever its headings and shape."""
