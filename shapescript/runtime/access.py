"""Who may use a file that takes another's place. Commands use this too, so it needs no torch."""

import os
import stat
from contextlib import suppress


def copy_access(old: os.stat_result, path: str | os.PathLike[str]) -> None:
    """Give `path` these permissions, and this group and owner as far as the user may."""
    if os.name == "posix":
        # One at a time: a user may set the group, and only root the owner.
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    # Some shared and mounted disks give all files one mode, and refuse to set even that.
    if os.stat(path).st_mode != old.st_mode:
        os.chmod(path, stat.S_IMODE(old.st_mode))
