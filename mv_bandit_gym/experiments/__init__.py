"""Experiments: many runs of many agents, and their results."""
