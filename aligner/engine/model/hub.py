"""A repository on the Hugging Face Hub: what the cache holds of it, and downloads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from aligner.engine.model.hub_failures import explain_failure
from aligner.errors import ModelError

_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*(?:/\w[\w.-]*)*))?")


@dataclass(frozen=True)
class Repository:
    """`revision` is a branch, a tag or a commit. `role` is the option that named it: "model" or "adapter".

    `timers` are the repositories of which one will also be needed, to time this model's words.
    """

    id: str
    revision: str | None = None
    role: str = "model"
    timers: tuple[str, ...] = ()

    @classmethod
    def named(cls, name: str, role: str = "model") -> "Repository | None":
        """None unless `name` has the form OWNER/NAME or OWNER/NAME@REVISION."""
        found = _NAME.fullmatch(name)
        return cls(found[1], found[2], role) if found else None

    def __str__(self) -> str:
        return f"{self.id}@{self.revision}" if self.revision else self.id

    def at_commit_of(self, snapshot: Path) -> "Repository":
        """For the other files of a snapshot, which must not come from a branch that has moved since."""
        return replace(self, revision=snapshot.name)

    def cached(self, file: str) -> Path | None:
        import huggingface_hub as hub

        with self._explaining():
            path = hub.try_to_load_from_cache(self.id, file, revision=self.revision)
        return Path(path) if isinstance(path, str) else None

    def files(self) -> list[str]:
        import huggingface_hub as hub

        with self._explaining():
            return hub.list_repo_files(self.id, revision=self.revision)

    def download(self, file: str) -> Path:
        import huggingface_hub as hub

        with self._explaining():
            return Path(hub.hf_hub_download(self.id, file, revision=self.revision))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the kinds depend on the HTTP client that the hub library uses
            raise ModelError(f"{self}: {explain_failure(self, error)}") from error
