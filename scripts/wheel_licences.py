"""Adds to an unpacked wheel the licences of all the others' code that is in it.

usage: wheel_licences.py BUILD WHEEL

That code is the shared libraries in the wheel, and the headers, sources and static libraries that Ninja read in the
folder BUILD. Each file's licence comes from its Debian or RPM package, or else from a folder above it. A file that has
no licence is an error.
"""

import functools
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
# The kernel's, the C library's and the compiler's headers put no conditions on a program that is built with them.
PLATFORM = re.compile(r"libc6|glibc|linux-libc|kernel-headers|gcc|libgcc|libstdc\+\+")
LICENCE_NAME = re.compile(r"(LICEN[CS]E|COPYING|COPYRIGHT|EULA)[^/]*$", re.IGNORECASE)
OPENING_COMMENT = re.compile(r"\s*(/\*.*?\*/|(//[^\n]*\n)+)", re.DOTALL)


class Origin(NamedTuple):
    name: str
    licences: tuple[Path, ...]
    is_package: bool = True


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def compiled_in(build: Path) -> set[Path]:
    headers = re.findall(r"^    (.+)", output_of("ninja", "-C", build, "-t", "deps"), re.MULTILINE)
    linked = re.findall(r"^.+\.a$", output_of("ninja", "-C", build, "-t", "inputs", "all"), re.MULTILINE)
    files = {(build / name).resolve() for name in {*headers, *linked}}
    python = Path(sysconfig.get_path("include")).resolve()

    def is_others(file: Path) -> bool:
        if file.is_relative_to(build / "_deps") or file.is_relative_to(Path(sys.prefix).resolve()):
            return True
        return not any(file.is_relative_to(folder) for folder in (ROOT, build, python))

    return set(filter(is_others, files))


def shared_libraries(build: Path, wheel: Path) -> dict[str, Path]:
    """The file that each library in the wheel is a copy of. auditwheel adds a hash to its name."""
    programs = [*build.glob("python/kmbench/_engine*.so"), *build.glob("kmbench")]
    loaded = [Path(name) for name in re.findall(r"=> (/.+) \(", output_of("ldd", *programs))]
    originals = {name: file.resolve() for file in loaded for name in (file.name, file.resolve().name)}
    copies = sorted(file.name for file in wheel.rglob("lib*.so*"))
    return {name: originals[re.sub(r"-[0-9a-f]{8}(?=\.)", "", name)] for name in copies}


@functools.cache
def debian_packages() -> dict[Path, str]:
    owned = re.findall(r"^([^\s:,]+)\S*(?:, \S+)*: (/.+)", output_of("dpkg-query", "--search", "/*"), re.MULTILINE)
    # Debian lists some files of /usr/lib under its link /lib.
    return {Path(re.sub(r"^/lib", "/usr/lib", file)): package for package, file in owned}


@functools.cache
def debian_origin(package: str) -> Origin:
    own = Path("/usr/share/doc", package, "copyright")
    if not own.is_file():
        return Origin(package, ())
    cited = sorted(set(re.findall(r"/usr/share/common-licenses/[\w.+-]*\w", own.read_text(errors="replace"))))
    return Origin(package, (own, *filter(Path.is_file, map(Path, cited))))


@functools.cache
def rpm_files() -> dict[Path, tuple[str, str]]:
    """Each file's source package and flags. A -devel package leaves the licence to another of the same source."""
    listing = output_of(
        "rpm", "--query", "--all", "--queryformat", r"[%{=SOURCERPM}\t%{FILEFLAGS:fflags}\t%{FILENAMES}\n]"
    )
    rows = (line.split("\t") for line in listing.splitlines())
    return {Path(re.sub(r"^/lib", "/usr/lib", file)): (source.rsplit("-", 2)[0], flags) for source, flags, file in rows}


@functools.cache
def rpm_origin(package: str) -> Origin:
    own = ((file, flags) for file, (source, flags) in rpm_files().items() if source == package and file.is_file())
    return Origin(package, tuple(file for file, flags in own if "l" in flags or LICENCE_NAME.match(file.name)))


@functools.cache
def folder_origin(folder: Path) -> Origin | None:
    """A source tree, a prefix, a Python package, or a CUDA Toolkit, which may be made of NVIDIA's wheels."""
    if folder in (ROOT, Path("/usr/local"), Path("/usr"), Path("/")):
        return None
    found = [file for file in folder.iterdir() if LICENCE_NAME.match(file.name)]
    found += folder.parent.glob(f"{folder.name}-*.dist-info/licenses/*")
    for part in ("cuda_runtime", "nvtx"):
        found += folder.glob(f"dist-info/nvidia_{part}-*/licenses/*")
    licences = tuple(sorted(filter(Path.is_file, found)))
    return Origin(folder.name, licences, is_package=False) if licences else folder_origin(folder.parent)


def package_of(file: Path) -> Origin | None:
    if shutil.which("dpkg-query") and file in debian_packages():
        return debian_origin(debian_packages()[file])
    if shutil.which("rpm") and file in rpm_files():
        return rpm_origin(rpm_files()[file][0])
    return None


def origin_of(file: Path) -> Origin:
    package = package_of(file)
    origin = package if package and package.licences else folder_origin(file.parent)
    if origin is None:
        sys.exit(f"{file} has no licence. Install its package's documentation, or put a LICENSE in a folder above it.")
    return origin


def is_of_platform(file: Path) -> bool:
    package = package_of(file)
    return package is not None and PLATFORM.match(package.name) is not None


def notices_in(files: Iterable[Path]) -> str:
    """A project's licence may omit those that it bundles, as nanobind does robin-map. Their files open with theirs."""
    openings = (OPENING_COMMENT.match(file.read_text(errors="replace")) for file in sorted(files))
    return "\n\n".join(dict.fromkeys(found[1] for found in openings if found and "copyright" in found[1].lower()))


def write_licences(folder: Path, origin: Origin, files: set[Path]) -> None:
    texts = {file.read_bytes(): file.name for file in origin.licences}
    if not origin.is_package and (notices := notices_in(files)):
        texts[notices.encode()] = "NOTICES"
    folder.mkdir(parents=True)
    for place, (text, name) in enumerate(texts.items()):
        (folder / (f"{place}-{name}" if (folder / name).exists() else name)).write_bytes(text)


def declare_licences(info: Path) -> None:
    metadata = info / "METADATA"
    fields, _, description = metadata.read_text(encoding="utf-8").partition("\n\n")
    files = sorted(file.relative_to(info / "licenses") for file in (info / "licenses").rglob("*") if file.is_file())
    lines = dict.fromkeys(f"License-File: {file}" for file in files)
    added = [line for line in lines if line not in fields.splitlines()]
    metadata.write_text("\n".join([fields, *added, "", description]), encoding="utf-8")


def main(build: Path, wheel: Path) -> None:
    libraries = shared_libraries(build, wheel)
    used: dict[Origin, set[Path]] = defaultdict(set)
    for file in [*libraries.values(), *(file for file in compiled_in(build) if not is_of_platform(file))]:
        used[origin_of(file)].add(file)

    (info,) = wheel.glob("*.dist-info")
    third_party = info / "licenses/third-party"
    for origin, files in used.items():
        write_licences(third_party / origin.name, origin, files)
    index = "".join(f"{name} {origin_of(file).name}\n" for name, file in libraries.items())
    (third_party / "libraries.txt").write_text(index)
    declare_licences(info)
    print("Added the licences of", ", ".join(sorted(origin.name for origin in used)))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
