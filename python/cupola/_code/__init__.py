"""Compiled code for both faces: its inputs, its readable forms, and its pickles."""
