"""Configs as TOML: finding, reading, overriding and writing them, with errors that name keys."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from stackers_env.files import read_text
from training.config import FORMAT_VERSION, Config

Keys = dict[str, Any]
"""Settings by dotted key, such as `search.simulations`."""

_PACKAGED = Path(__file__).parent / "configs"  # where a wheel puts the checkout's configs/
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1] / "configs"
_MAX_BYTES = 2**20
_BOUNDS = {"gt": "above", "ge": "at least", "le": "at most", "lt": "below"}
_TYPES: dict[object, str] = {int: "a whole number", float: "a number", bool: "true or false"}


def _fields(model: type[BaseModel], prefix: str = "") -> dict[str, FieldInfo]:
    fields: dict[str, FieldInfo] = {}
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            fields |= _fields(type(field.default), f"{prefix}{name}.")
        else:
            fields[prefix + name] = field
    return fields


FIELDS = _fields(Config)


def flatten(tables: Mapping[str, Any], prefix: str = "") -> Keys:
    keys: dict[str, Any] = {}
    for name, value in tables.items():
        key = prefix + name.strip().lower().replace("-", "_")
        keys |= flatten(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return keys


def keys_of(config: Config) -> Keys:
    return flatten(config.model_dump())


def read_keys(name_or_path: str | Path) -> Keys:
    """The keys set by a TOML file, or by the shipped config of that name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(str(name_or_path).lower(), Path(name_or_path).expanduser())
    if not path.exists():
        raise ValueError(f"no config {str(name_or_path)!r}: give a file or {', '.join(shipped)}")
    try:
        return flatten(tomllib.loads(read_text(path, _MAX_BYTES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def parse_overrides(overrides: Iterable[str]) -> Keys:
    """`KEY=VALUE` texts. A value is TOML, but a string needs no quotes."""
    keys = {}
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {override!r}")
        [key] = flatten({key: None})
        value: Any = text.strip("'\"")
        if key in FIELDS and FIELDS[key].annotation in _TYPES:
            try:
                value = tomllib.loads(f"value = {text.lower()}")["value"]
            except (tomllib.TOMLDecodeError, RecursionError):
                value = _float_or_text(text)
        keys[key] = value
    return keys


def _float_or_text(text: str) -> float | str:
    try:
        return float(text)  # TOML refuses .5
    except ValueError:
        return text


def _nearest_key(key: str) -> str:
    def likeness(known: str) -> tuple[float, float]:
        tail, known_tail = (name.rpartition(".")[2] for name in (key, known))
        whole = difflib.SequenceMatcher(None, key, known).ratio()
        return max(whole, difflib.SequenceMatcher(None, tail, known_tail).ratio()), whole

    return max(FIELDS, key=likeness)


def _allowed_values(field: FieldInfo) -> str:
    if choices := getattr(field.annotation, "__args__", None):
        return f"one of {', '.join(choices)}"
    limits = [
        f"{words} {getattr(limit, name)}"
        for limit in field.metadata
        for name, words in (_BOUNDS | {"multiple_of": "a multiple of"}).items()
        if hasattr(limit, name)
    ]
    return ", ".join([field.description or _TYPES.get(field.annotation, "text"), *limits])


def make_config(keys: Keys) -> Config:
    version = keys.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(f"this config is from a newer release (format_version {version})")
    tables: dict[str, Any] = {}
    for key, value in keys.items():
        if key not in FIELDS:
            raise ValueError(f"unknown key {key!r:.80}: did you mean {_nearest_key(key[:80])}?")
        kind = FIELDS[key].annotation
        if kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)  # 1e6
        elif isinstance(value, str) and hasattr(kind, "__args__"):
            value = value.lower()
        section, _, name = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[name] = value
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if key in FIELDS:
            given = f"{key} = {problem['input']!r:.80}"
            raise ValueError(f"{given}: it must be {_allowed_values(FIELDS[key])}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        raise ValueError(f"{key}.{reason}" if key else reason) from None


def to_toml(config: Config) -> str:
    return tomli_w.dumps(config.model_dump())
