"""Senses, connectives and sentences."""
