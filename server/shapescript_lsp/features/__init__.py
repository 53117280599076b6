"""The handlers of the protocol's messages. Each turns parameters into offsets, and results back."""


def load() -> None:
    """Importing a module registers its handlers."""
    from shapescript_lsp.features import (  # noqa: F401
        changing,
        extensions,
        lifecycle,
        navigation,
        reading,
        tokens,
        writing,
    )
