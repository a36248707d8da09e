"""A reader for each file layout."""
