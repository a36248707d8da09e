"""The three-layer scheme of discourse, temporal and situational relations."""
