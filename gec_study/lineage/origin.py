"""What a home and MLflow know of how one run was made."""

from dataclasses import dataclass
from typing import Any, Self

from mlflow import MlflowClient

from gec_study.home.manifests import StoredSteps
from gec_study.steps.step import Facts
from gec_study.tracking.run_record import record_of

_SOURCE = "mlflow.source."


@dataclass(frozen=True)
class RunOrigin:
    record: dict[str, Any]
    # MLflow's standard tags of the user's code: "name", "git.commit" and so on.
    source: dict[str, str]
    stored: StoredSteps

    @classmethod
    def of(cls, run_id: str, client: MlflowClient, stored: StoredSteps) -> Self:
        run = client.get_run(run_id)
        tags = {
            n.removeprefix(_SOURCE): v for n, v in run.data.tags.items() if n.startswith(_SOURCE)
        }
        # Without a file's name, the commit is gec-study's own.
        return cls(record_of(run), tags if "name" in tags else {}, stored)

    @property
    def settings(self) -> Facts:
        """Of the system behind its dev score, and of all before it. Empty if unknown."""
        own = self.stored.manifest(self.record.get("step", "")).get("settings", {})
        return own.get("output") or self.record.get("described", {})

    def manifests(self, *keys: str) -> dict[str, Facts]:
        """Of these steps and all before them, as far as the home has them."""
        found = {key: self.stored.manifest(key) for key in sorted(self.stored.with_needs(keys))}
        return {key: manifest for key, manifest in found.items() if manifest}

    @property
    def commit(self) -> str:
        dirty = " with uncommitted changes" * (self.source.get("git.dirty") == "true")
        return self.source.get("git.commit", "") + dirty


def is_data(value: Any) -> bool:
    """Whether a setting is a data set or a file."""
    return isinstance(value, dict) and value.keys() == {"name", "hash"}


def in_short(value: Any, depth: int = 1) -> str:
    """An object's own settings, with only the kinds of those within it."""
    if is_data(value):
        return f"{value['name']} ({value['hash'][:12]})" if depth else value["name"]
    if isinstance(value, list):
        return f"[{', '.join(in_short(each, depth) for each in value)}]"
    if not isinstance(value, dict):
        return str(value)
    own = (f"{name}={in_short(each, 0)}" for name, each in value.items() if name != "kind")
    return value.get("kind", "") + (f"({', '.join(own)})" if depth else "")


def versions_in(manifests: list[Facts]) -> dict[str, str]:
    """Several are joined, where steps were built under different ones."""
    found: dict[str, set[str]] = {}
    for manifest in manifests:
        for name, version in (
            {"gec-study commit": manifest["commit"]} | manifest["libraries"]
        ).items():
            found.setdefault(name, set()).add(version)
    return {name: " and ".join(sorted(versions)) for name, versions in found.items()}
