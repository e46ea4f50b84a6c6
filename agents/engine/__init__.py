"""The machinery that makes the built-in agents fast. No agent's rule is in here."""
