"""Calls that NumPy and Cupola both evaluate, and must agree on.

The tables of cases are by subject. `operands` draws their arguments, `runner` compares the two
outcomes, and `differences` lists where they are meant to differ.
"""
