"""Whether a database lies on a network file system."""

import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from gec_study.home.home import Home

MOUNTS = Path("/proc/self/mounts")
NETWORKED = {
    *("nfs", "nfs4", "cifs", "smb3", "afs", "9p", "lustre", "gpfs", "beegfs", "ceph", "wekafs"),
    *("panfs", "glusterfs", "sshfs", "ceph-fuse", "juicefs", "gcsfuse", "s3fs", "rclone"),
}


def sqlite_warning(home: "Home", mounts: Path = MOUNTS) -> str | None:
    addresses = {"MLFLOW_TRACKING_URI": home.tracking_uri, "GEC_STUDY_OPTUNA_URI": home.optuna_uri}
    exposed = {}
    for variable, address in addresses.items():
        if found := re.fullmatch(r"sqlite[^:]*:///([^?]+).*", address):
            path = Path(unquote(found[1])).resolve()
            if (kind := _file_system(path, mounts)) in NETWORKED:
                exposed[variable] = f"{path} ({kind})"
    if not exposed:
        return None
    return (
        f"SQLite is on a network mount, where it can be corrupted: {', '.join(exposed.values())}. "
        f"Open it from no other machine while a study runs, or set {' and '.join(exposed)} to "
        "a server."
    )


def _file_system(path: Path, mounts: Path) -> str:
    try:
        lines = mounts.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return ""
    kinds = {}
    for line in lines:
        _, point, kind, *_ = line.split(" ")
        point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point)
        kinds[Path(point)] = kind.removeprefix("fuse.")  # a later mount covers an earlier one
    return next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), "")
