"""What a published wheel must hold. `make wheel` runs these where it has installed one."""

import os
import re
import struct
from importlib import metadata
from pathlib import Path

import pytest

WHEEL = metadata.distribution("kmbench")
FILES = [Path(file.locate()) for file in WHEEL.files]
(LICENCES,) = (file.parent / "licenses" for file in FILES if file.name == "METADATA")
THIRD_PARTY = LICENCES / "third-party"
(ENGINE,) = (file for file in FILES if file.match("_engine*.so"))

# What may be compiled in, and leave no file of its own; and words that only its licence has.
COMPILED_IN = {
    "CLI11": "University of Cincinnati",
    "CUB": "Duane Merrill",
    "the CUDA runtime": "CUDA Toolkit Supplement to Software License Agreement",
    "fast_float": "fast_float",
    "fmt": "Victor Zverovich",
    "Highway": "Highway",
    "nanobind": "Wenzel Jakob",
    "nlohmann's JSON": "Niels Lohmann",
    "robin-map": "Thibaut Goetghebuer-Planchon",
}


def text_in(folder):
    words = (word for file in folder.rglob("*") if file.is_file() for word in file.read_text(errors="replace").split())
    return " ".join(words)


@pytest.mark.parametrize("part", COMPILED_IN)
def test_what_is_compiled_in_has_its_licence(part):
    assert COMPILED_IN[part].lower() in text_in(THIRD_PARTY).lower(), part


def test_every_shared_library_has_its_licence():
    folders = dict(line.split() for line in (THIRD_PARTY / "libraries.txt").read_text().splitlines())
    libraries = {file.name for file in FILES if ".so" in file.suffixes and file != ENGINE}
    assert libraries == set(folders) and any(name.startswith("libgomp") for name in libraries)
    for library, folder in folders.items():
        assert re.search(r"copyright|\(c\)|public domain", text_in(THIRD_PARTY / folder), re.IGNORECASE), library


def test_the_metadata_names_every_licence():
    files = {str(file.relative_to(LICENCES)) for file in FILES if file.is_relative_to(LICENCES)}
    assert set(WHEEL.metadata.get_all("License-File")) == files


def machine_code_in(program):
    """For each CUDA source's fat binary, the architectures for which it has machine code."""
    image = program.read_bytes()
    for header in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), image):
        at = header.end() + 8
        end = at + struct.unpack_from("<Q", image, header.end())[0]
        architectures = set()
        while at < end:
            kind, header_bytes, code_bytes, architecture = struct.unpack_from("<H2xIQ12xI", image, at)
            if kind == 2:  # 1 is PTX
                architectures.add(architecture)
            at += header_bytes + code_bytes
        yield architectures


@pytest.mark.parametrize("program", [ENGINE, ENGINE.parent / "bin/kmbench"], ids=["engine", "harness"])
def test_every_kernel_has_machine_code_for_every_architecture(program):
    wanted = {int(number) for number in re.findall(r"(\d+)(?:-real)?(?:;|$)", os.environ["CUDAARCHS"])}
    found = list(machine_code_in(program))
    assert wanted and found and all(wanted <= architectures for architectures in found)
