"""Checks request bodies against Discord's OpenAPI description, when it is there."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from tests.needs import SPECS

SPEC = SPECS / "discord-openapi.json"


@cache
def _spec():
    spec = json.loads(SPEC.read_text())
    # Discord also takes ids as numbers, which is how discord.py sends them.
    spec["components"]["schemas"]["SnowflakeType"]["type"] = ["string", "integer"]
    return spec


@cache
def _validator(method, path):
    body = _spec()["paths"][path][method.lower()]["requestBody"]["content"]["application/json"]
    return Draft202012Validator(body["schema"] | {"components": _spec()["components"]})


def mistakes(method, path, body):
    if not SPEC.exists():
        return []
    return [f"{error.json_path}: {error.message}" for error in _validator(method, path).iter_errors(body)]
