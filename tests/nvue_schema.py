"""Judges a Cumulus Linux configuration by the NVUE schema of a release.

The models are those of the package nvueschema, which generates them from NVIDIA's OpenAPI
documents. They know each key and its values, but no rule that spans two keys.
"""

import importlib
import json
from functools import cache
from unittest.mock import patch

import yaml
from pydantic import BaseModel, ValidationError


@cache
def _model(version):
    class Strict(BaseModel, extra="forbid", strict=True, defer_build=True):
        """Unless told otherwise, the models ignore unknown keys and convert values."""

    with patch("pydantic.BaseModel", Strict):
        name = f"nvueschema.models.v{version.replace('.', '_')}"
        return importlib.import_module(name).NvueConfig


def mistakes(tree, version):
    """List what the schema refuses in the settings under a file's `set`."""
    try:
        _model(version).model_validate_json(json.dumps(tree))
    except ValidationError as error:
        return [f"{' '.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()]
    return []


def settings_of(text):
    (operation,) = yaml.load(text, yaml.CSafeLoader)
    return operation["set"]
