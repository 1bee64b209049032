"""Who hears about a run as it goes."""


class Watcher:
    """Hears nothing. A terminal overrides both methods, which any thread may call."""

    def note(self, text: str) -> None:
        """A decision that was made about the data."""

    def progress(self, label: str, done: int, total: int) -> None:
        """How far a stage has come. It is over when `done` reaches `total`."""
