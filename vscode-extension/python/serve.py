"""Starts the extension's own server. Run it with `-I -S`, which hide every other package."""

import os
import sys
from contextlib import suppress

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path += [os.path.join(HERE, "run"), os.path.join(HERE, "server")]

if not os.access(HERE, os.W_OK):
    from shapescript_core.caching import cache_folder

    # Without a place for its bytecode, each start would take seconds.
    with suppress(OSError):
        sys.pycache_prefix = cache_folder("bytecode", make=True)

from shapescript_lsp import main  # noqa: E402

sys.exit(main())
