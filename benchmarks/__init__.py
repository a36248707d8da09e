"""Timings and stress runs. `make bench` runs them all; `make bench ONLY=hosted` runs one."""
