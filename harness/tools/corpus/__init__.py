"""Tools that build corpora."""
