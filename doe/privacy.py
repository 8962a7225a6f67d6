"""Records get published, so text that the user did not write is cleared of secrets first."""

import os
import re
from pathlib import Path
from typing import Any

HIDDEN = "<hidden>"
_SECRET_NAME = re.compile(r"(^|_)(api_?key|key|token|secret|password|passwd|credentials?)$", re.I)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", re.I)
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_SHORTEST = 8


def redacted(text: str) -> str:
    """Without secret environment variables, logins in URLs, or the user's home folder."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST and _SECRET_VARIABLE.search(name):
            text = text.replace(value, HIDDEN)
    return _URL_LOGIN.sub(HIDDEN, text).replace(f"{Path.home()}{os.sep}", f"~{os.sep}")


def shareable_default(name: str, value: Any) -> Any:
    """A parameter's default, unless it is something like `os.environ["HF_TOKEN"]`."""
    if isinstance(value, dict):
        return {key: shareable_default(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [shareable_default(name, item) for item in value]
    if not isinstance(value, str) or not value:
        return value
    from_environment = len(value) >= _SHORTEST and value in os.environ.values()
    return HIDDEN if from_environment or _SECRET_NAME.search(name) else redacted(value)
