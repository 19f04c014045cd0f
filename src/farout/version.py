"""The version, apart from the package's root so that any module can import it."""

__version__ = "0.3.0"
