"""Every loss but the squared one, minimised as a sequence of least-squares problems."""
