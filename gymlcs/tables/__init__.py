"""All that reads a table, fits rules to it and scores its rows."""
