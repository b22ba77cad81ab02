"""Callbacks that the package registers on import. They are apart from their caller so that the import stays light."""

from collections.abc import Callable

# What is done before the body of a gated agent's call. Its caller cannot import the adapters, which import it.
before_body: list[Callable[[], None]] = []
