"""Checks manifests against the schemas in KServe's Python package: check.py FILE..."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import kserve
import kubernetes.client
import yaml

SCALARS = {"str": str, "int": int, "bool": bool, "object": object}


def problems(value: object, schema: str, path: str) -> Iterator[str]:
    if schema in SCALARS:
        if not isinstance(value, SCALARS[schema]):
            yield f"{path}: expected {schema}"
    elif item := re.fullmatch(r"[lL]ist\[(.+)\]", schema):
        assert isinstance(value, list), path
        for i, entry in enumerate(value):
            yield from problems(entry, item[1], f"{path}[{i}]")
    elif item := re.fullmatch(r"[dD]ict[(\[]str, (.+)[)\]]", schema):
        assert isinstance(value, dict), path
        for key, entry in value.items():
            yield from problems(entry, item[1], f"{path}.{key}")
    else:
        assert isinstance(value, dict), path
        model = getattr(kserve.models, schema, None) or getattr(kubernetes.client, schema)
        fields = {key: model.openapi_types[name] for name, key in model.attribute_map.items()}
        for key, entry in value.items():
            if key in fields:
                yield from problems(entry, fields[key], f"{path}.{key}")
            else:
                yield f"{path}: {schema} has no field {key}"


def main(paths: list[str]) -> int:
    found = []
    for path in paths:
        manifest = yaml.safe_load(Path(path).read_text())
        version = manifest["apiVersion"].removeprefix("serving.kserve.io/")
        found += problems(manifest, version.capitalize() + manifest["kind"], path)
    print("\n".join(found) or f"{len(paths)} manifests fit KServe's schemas")
    return len(found)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
