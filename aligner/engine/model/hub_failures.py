"""Why a request to the Hugging Face Hub failed, and what to do about it."""

import errno
import os
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aligner.engine.model.hub import Repository

_NOT_FOUND = (
    "there is no such folder, and no such repository on Hugging Face; check the name, or if the repository is private, "
    "set HF_TOKEN to your token"
)


def explain_failure(repository: "Repository", error: Exception) -> str:
    """Name the cause and the remedy of an error that the hub library raised."""
    from huggingface_hub import constants, errors

    chain = _with_causes(error)
    responses = [response for each in chain if (response := getattr(each, "response", None)) is not None]
    if responses and (refusal := _refusal(repository, error, responses[0])):
        return refusal
    if isinstance(error, errors.HFValidationError):
        return _NOT_FOUND
    if any(map(_is_full_disk, chain)):
        return (
            f"the disk that holds {constants.HF_HUB_CACHE} is full; free some space, or set HF_HUB_CACHE to a folder "
            "on another disk"
        )
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"it could not be saved ({error.filename}: {error.strerror}); set HF_HUB_CACHE to another folder"
    if constants.HF_HUB_OFFLINE:
        remedy = "HF_HUB_OFFLINE forbids downloads. Unset it"
    else:
        remedy = "could not be downloaded. Check the connection"
    return f"the {repository.role} is not on this machine and {remedy}, or {_fetching_elsewhere(repository)}"


def _refusal(repository: "Repository", error: Exception, response: Any) -> str | None:
    """Explain the Hub's answer. None if it is no refusal, as when a download broke off."""
    from huggingface_hub import errors

    status, page = response.status_code, f"https://huggingface.co/{repository.id}"
    # Without a token, 401 is also the Hub's answer for a repository that is gated, private or absent.
    if status == HTTPStatus.UNAUTHORIZED and "authorization" in response.request.headers:
        return (
            "Hugging Face does not accept your token (401), which may have expired; set HF_TOKEN to a valid one, or "
            "for a public repository unset it and run `hf auth logout`"
        )
    if isinstance(error, errors.GatedRepoError):
        return f"this repository is gated; ask for access at {page}, and then set HF_TOKEN to your token"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"the repository has no branch, tag or commit {repository.revision!r}; {page} lists them"
    if isinstance(error, errors.RepositoryNotFoundError):
        return _NOT_FOUND
    if status == HTTPStatus.UNAUTHORIZED:
        return "Hugging Face asks for a token (401); set HF_TOKEN to a valid one"
    if status == HTTPStatus.FORBIDDEN:
        return (
            f"access is forbidden (403); check that your token may read {page}, and that no proxy or mirror blocks it"
        )
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        seconds = response.headers.get("retry-after", "")
        wait = f"{seconds} s" if seconds.isdecimal() else "a few minutes"
        return (
            f"Hugging Face has had too many requests from here (429); wait {wait} and try again, or set HF_TOKEN, "
            "which raises the rate limit"
        )
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return f"Hugging Face is unavailable for now ({status}); try again later"
    if status >= HTTPStatus.BAD_REQUEST:
        return (
            f"it could not be downloaded (the answer was {status}); check {page}, or {_fetching_elsewhere(repository)}"
        )
    return None


def _fetching_elsewhere(repository: "Repository") -> str:
    """Advise filling the cache, since no option could name a folder for the model that times another's words."""
    from huggingface_hub import constants

    revision = f" --revision {repository.revision}" if repository.revision else ""
    commands = [f"`hf download {name} --cache-dir FOLDER`" for name in (repository.id + revision, *repository.timers)]
    timing = ""
    if repository.timers:
        timing = f" and, for the model that times its words, {' and '.join(commands[1:])},"
    return f"on another machine run {commands[0]}{timing} and copy what is in FOLDER into {constants.HF_HUB_CACHE}"


def _with_causes(error: BaseException) -> list[BaseException]:
    """List the error and those that it was raised from. The library wraps most in one that blames the connection."""
    chain = [error]
    while (cause := chain[-1].__cause__) and cause not in chain:
        chain.append(cause)
    return chain


def _is_full_disk(error: BaseException) -> bool:
    """The Xet downloader gives no error number, only the system's words."""
    full = (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "errno", None) in full or any(os.strerror(number) in str(error) for number in full)
