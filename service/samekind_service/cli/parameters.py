"""Parameters that several commands take."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from samekind.client.credentials import DEFAULT_PORT

ProjectName = Annotated[str, Argument(metavar="PROJECT")]
InputFile = Annotated[
    str, Argument(help="CSV, TSV, JSON, JSON Lines, Parquet or .npy; - is a pipe.")
]
Output = Annotated[
    str, Option("--output", "-o", help=".csv, .tsv, .jsonl or .parquet; - prints CSV.")
]
Url = Annotated[str | None, Option(help=f"The server. [default: http://127.0.0.1:{DEFAULT_PORT}]")]
Token = Annotated[str | None, Option(help="The token. [default: the local server's]")]
Labeler = Annotated[str | None, Option(help="Your name. [default: your login]")]
Kind = Literal["pair", "label", "grid", "rule", "mixed"]
Ignore = Annotated[list[str] | None, Option(help="Columns to keep, but not use or show: a,b")]
Roles = Annotated[list[str] | None, Option("--column", help="Set a role, as in zip=category.")]
Encoding = Annotated[str | None, Option(help="Such as cp1252. [default: UTF-8]")]
Delimiter = Annotated[str | None, Option(help="Between cells. [default: found in the file]")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")]
Header = Annotated[bool | None, Option(help="Whether the first row names the columns.")]
DataDir = Annotated[Path | None, Option(help="[default: your user data folder]")]
RedisUrl = Annotated[str | None, Option(help="[default: start one]")]
RedisIsDurable = Annotated[
    bool, Option("--redis-is-durable", help="Vouch that a Redis which forbids CONFIG syncs writes.")
]
SkipDamaged = Annotated[
    bool, Option("--skip-damaged", help="Leave out the rows of damaged segments.")
]
Archive = Annotated[str | None, Option(help="A folder or s3:// URI. [default: in the data folder]")]
Projects = Annotated[list[str] | None, Argument(metavar="[PROJECT]...", help="[default: all]")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]


def client_for(url: str | None, token: str | None, labeler: str | None = None) -> Any:
    from samekind import Client

    return Client(url, token, labeler)


def source_of(file: str, *how: Any) -> Any:
    from samekind_service.commands.source import Source

    return Source.of(file, *how)


def data_folder(data_dir: Path | None) -> Path:
    from platformdirs import user_data_path

    return data_dir or user_data_path("samekind")
