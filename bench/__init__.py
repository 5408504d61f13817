"""Cupola against bare driver calls and its peers, in one run: `python -m bench --help`."""
