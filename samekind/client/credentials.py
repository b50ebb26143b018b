"""The admin token that a local server makes, and that local clients find."""

import os
import secrets
from pathlib import Path

from platformdirs import user_config_path

DEFAULT_PORT = 8765


def token_path() -> Path:
    return user_config_path("samekind") / "token"


def saved_token() -> str | None:
    return token_path().read_text().strip() or None if token_path().exists() else None


def ensure_token() -> str:
    if (token := saved_token()) is None:
        token_path().parent.mkdir(parents=True, exist_ok=True)
        token = secrets.token_urlsafe(32)
        with os.fdopen(os.open(token_path(), os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(token)
    return token
