"""The commands of `python -m cupola`."""
