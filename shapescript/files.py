"""How the command line, the import hook and the server reach files on disk."""

import os

from shapescript_core import limits


class DiskLoader:
    def read(self, path: str) -> bytes | None:
        try:
            with open(path, "rb") as file:
                # One byte past the limit is enough for the core to refuse it.
                return file.read(limits.FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: str) -> bool:
        return os.path.isfile(path)
