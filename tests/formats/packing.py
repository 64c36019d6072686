"""Keeps a folder of lsum's outputs in the repository, with no weights and no machine's paths.

A `.safetensors` file is kept as its header, and its tensors come from a formula. A file that
equals an earlier one is kept as a link to it. Changing the formula breaks every stored format,
since the starting model's bytes are part of each fingerprint.
"""

import hashlib
import json
import os

import numpy as np

HEADER = ".header"
PLACEHOLDER = b"@FOLDER@"


def pack(folder, stored):
    """Keep the files of `folder` in `stored`, which must not exist yet."""
    for file in _files(folder):
        target, content = stored / file.relative_to(folder), file.read_bytes()
        if file.suffix == ".safetensors":
            target, content = target.with_name(file.name + HEADER), header_of(content)
        _write(target, content)
    _replace(stored, bytes(folder), PLACEHOLDER)
    first_with = {}
    for file in _files(stored):
        if (first := first_with.setdefault(file.read_bytes(), file)) != file:
            file.unlink()
            file.symlink_to(os.path.relpath(first, file.parent))


def unpack(stored, folder):
    """Write the files of `stored` to `folder`, as if they had been made there."""
    for file in _files(stored):
        name, content = file.relative_to(stored), file.read_bytes()
        if file.suffix == HEADER:
            name = name.with_suffix("")
            content = inflated(content, name.as_posix())
        _write(folder / name, content)
    _replace(folder, PLACEHOLDER, bytes(folder))
    return folder


def header_of(weights):
    return weights[8 : 8 + int.from_bytes(weights[:8], "little")].rstrip() + b"\n"


def inflated(header, name):
    """Return a whole safetensors file. Each `name` gives other values, the same everywhere."""
    header = header.rstrip()
    tensors = {key: each for key, each in json.loads(header).items() if key != "__metadata__"}
    header += b" " * (-len(header) % 8)
    parts = [len(header).to_bytes(8, "little"), header]
    for key in sorted(tensors, key=lambda key: tensors[key]["data_offsets"]):
        assert tensors[key]["dtype"] == "F32"
        start, end = tensors[key]["data_offsets"]
        noise = hashlib.shake_256(f"{name} {key}".encode()).digest((end - start) // 4)
        parts.append(_scaled(key, np.frombuffer(noise, np.int8) / 128).astype("<f4").tobytes())
    return b"".join(parts)


def _scaled(key, noise):
    """Fit values from -1 to 1 to a tensor's role. Powers of two keep the arithmetic exact."""
    if key.endswith(".exp_avg_sq"):
        return (2 + noise) / 1024
    if key.endswith((".exp_avg", "bias")) or key in ("weight", "controls.weight"):
        return noise / 32
    if "norm" in key:
        return 1 + noise / 8
    return noise / 2


def _replace(folder, old, new):
    """Replace a path in every file, and move the sizes in the manifests by as much."""
    for file in _files(folder):
        if old not in (content := file.read_bytes()):
            continue
        file.write_bytes(content.replace(old, new))
        if (manifest := file.with_name("manifest.json")).is_file():
            facts = json.loads(manifest.read_bytes())
            if file.name in facts["files"]:
                facts["files"][file.name] += content.count(old) * (len(new) - len(old))
                manifest.write_text(json.dumps(facts, indent=2) + "\n")


def _files(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
