"""Where `keep=True` leaves the compiler's files."""


def kept_folder(keep: bool) -> str | None:
    """Make a folder if `keep` asks for one, and announce it in the words that libraries expect."""
    if not keep:
        return None
    import tempfile

    folder = tempfile.mkdtemp(prefix="cupola-")
    print("*** compiler output in", folder)
    return folder
