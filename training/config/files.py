"""Configs as TOML: finding, reading, overriding and writing them, with errors that name keys."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import numpy as np
import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from stackers_env.errors import InputError
from stackers_env.games.lookup import split_name
from stackers_env.io.files import StrPath, read_text
from stackers_env.io.imports import Reference, allowed, own, reference_to
from training.config.schema import FORMAT_VERSION, Config, path_text

Keys = dict[str, Any]
"""Settings by dotted key, such as `search.simulations`."""

_PACKAGED = Path(__file__).parents[1] / "configs"  # where a wheel puts the checkout's configs/
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "configs"
RUN_MARK = "# The resolved config of a Stackers run.\n"
_MAX_BYTES = 2**20
_ARGUMENTS = "network.arguments", "game.arguments"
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
DEFAULTS: Keys = {key: field.default for key, field in FIELDS.items()}


def flatten(tables: Mapping[str, Any], prefix: str = "") -> Keys:
    """The user's own arguments keep their spelling and their nesting."""
    keys: dict[str, Any] = {}
    for name, value in tables.items():
        whole = prefix + str(name).strip()
        key = whole.lower().replace("-", "_")
        if table := next(filter(key.startswith, _ARGUMENTS), None):
            keys[table + whole[len(table) :]] = value
        else:
            keys |= flatten(value, f"{key}.") if isinstance(value, dict) else {key: value}
    return keys


def keys_of(config: BaseModel, only_set: bool = False) -> Keys:
    keys: Keys = {}
    for name, value in config:
        if isinstance(value, BaseModel):
            keys |= {f"{name}.{key}": item for key, item in keys_of(value, only_set).items()}
        elif name in config.model_fields_set or not only_set:
            keys[name] = value
    return keys


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("[!.]*.toml"))}


def is_shipped(name_or_path: StrPath) -> bool:
    return os.fspath(name_or_path).lower() in _shipped()


def read_keys(name_or_path: StrPath) -> Keys:
    """The keys set by a TOML file, or by the shipped config of that name."""
    name = os.fspath(name_or_path)
    path = _shipped().get(name.lower(), Path(name).expanduser())
    if not path.exists():
        raise InputError(f"no config {name!r}: give a file or {', '.join(_shipped())}")
    try:
        return flatten(tomllib.loads(read_text(path, _MAX_BYTES)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def parse_overrides(overrides: Iterable[str]) -> Keys:
    """`KEY=VALUE` texts. A value is TOML, but a string needs no quotes."""
    keys = {}
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {override!r}")
        [key] = flatten({key: None})
        is_list = key in FIELDS and isinstance(FIELDS[key].default, list) and text.startswith("[")
        is_text = not (is_list or key.startswith(_ARGUMENTS) or _is_typed(key))
        keys[key] = text.strip("'\"") if is_text else _parse_value(text)
        if is_list and isinstance(keys[key], str):
            raise InputError(f"""quote each item, as in --set '{key}=["random", "mcts"]'""")
    return keys


def typed(overrides: Mapping[str, Any]) -> Keys:
    """Overrides from Python, which may hold paths, NumPy numbers, or numbers as text."""

    def plain(key: str, value: Any) -> Any:
        if isinstance(value, str) and _is_typed(key):
            return _parse_value(value)
        if isinstance(value, list | tuple) and not key.startswith(_ARGUMENTS):
            return [plain(key, item) for item in value]
        if callable(value) and key in FIELDS:
            return reference_to(value)
        if isinstance(value, os.PathLike):
            return path_text(value)
        return value.item() if isinstance(value, np.generic) else value

    return {key: own(plain(key, value)) for key, value in flatten(overrides).items()}


def _is_typed(key: str) -> bool:
    return key in FIELDS and FIELDS[key].annotation in _TYPES


def _parse_value(text: str) -> Any:
    for spelling in (text, text.lower()):  # True
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return tomllib.loads(f"value = {spelling}")["value"]
    try:
        return float(text)  # TOML refuses .5
    except ValueError:
        return text


def _nearest_key(key: str) -> str:
    def likeness(known: str) -> tuple[float, float]:
        pairs = (key, known), *zip(key.rpartition("."), known.rpartition("."), strict=True)
        whole, table, _, name = (difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)
        return max(whole, name), table

    return max(FIELDS, key=likeness)


def _allowed_values(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return f"one of {', '.join(get_args(field.annotation))}"
    limits = [
        f"{words} {getattr(limit, name)}"
        for limit in field.metadata
        for name, words in (_BOUNDS | {"multiple_of": "a multiple of"}).items()
        if hasattr(limit, name)
    ]
    return ", ".join([field.description or _TYPES.get(field.annotation, "text"), *limits])


def _with_arguments_gathered(keys: Keys, name: str) -> Keys:
    """`network.arguments.NAME` sets one entry of the table `network.arguments`."""
    prefix = f"{name}."
    entries = {k.removeprefix(prefix): v for k, v in keys.items() if k.startswith(prefix)}
    rest = {key: value for key, value in keys.items() if not key.startswith(prefix)}
    table = rest.get(name, {})
    return rest | {name: table | entries} if entries and isinstance(table, dict) else rest


def _with_rules_split(keys: Keys) -> Keys:
    """`game.rules` may end in its arguments, as in `python:module:Class(size=8)`."""
    rules = keys.get("game.rules")
    if not (isinstance(rules, str) and rules.startswith("python:") and "(" in rules):
        return keys
    name, arguments = split_name(rules)
    name = own(name) if isinstance(rules, Reference) else name
    return keys | {"game.rules": name, "game.arguments": arguments}


def _nested(keys: Keys) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in keys.items():
        section, _, name = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[name] = value
    return tables


def make_config(keys: Keys) -> Config:
    version = keys.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"this config is from a newer release (format_version {version})")
    known: Keys = {}
    for key, value in reduce(_with_arguments_gathered, _ARGUMENTS, _with_rules_split(keys)).items():
        if key not in FIELDS:
            raise InputError(f"unknown key {key!r:.80}: did you mean {_nearest_key(key[:80])}?")
        kind = FIELDS[key].annotation
        if kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)  # 1e6
        elif isinstance(value, str) and get_origin(kind) is Literal:
            value = value.lower()
        known[key] = value
    try:
        return Config.model_validate(_nested(known))
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if key in FIELDS:
            given = f"{key} = {problem['input']!r:.80}"
            raise InputError(f"{given}: it must be {_allowed_values(FIELDS[key])}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{key}.{reason}" if key else reason) from None


def named_code(*layers: Keys) -> list[Any]:
    """For `allowing`: the settings that a caller gives, and the code of trusted runs among them."""
    values = [value for keys in layers for value in keys.values()]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [*items, *(name for item in items for name in getattr(item, "code", ()))]


def with_code_allowed(config: Config, source: object) -> Config:
    """Refuses now, and not in mid-run, code from `source` that this call does not allow."""
    keys = keys_of(config, only_set=True)
    return changed(config, {key: allowed(value, source) for key, value in keys.items()})


def changed(config: Config, keys: Keys) -> Config:
    """Keys that were left at their defaults stay so."""
    return make_config(keys_of(config, only_set=True) | keys)


def to_toml(config: Config | Keys) -> str:
    return tomli_w.dumps(_nested(keys_of(config) if isinstance(config, Config) else config))
