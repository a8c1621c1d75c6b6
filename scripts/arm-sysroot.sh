#!/usr/bin/env bash
# usage: arm-sysroot.sh FOLDER    Unpacks Debian's arm64 builds of the libraries into FOLDER, unless they are there.
# It uses this system's apt sources with package lists of its own, so it needs no root and installs nothing.
set -euo pipefail
sysroot=$(realpath -m "$1")
packages=(libbenchmark-dev libcli11-dev libcurl4-openssl-dev libfast-float-dev libfmt-dev libgomp1 libhwy-dev libicu-dev
  libjpeg-dev liblzf-dev libpng-dev libssl-dev libtiff-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev)
if [[ $(cat "$sysroot/packages" 2>/dev/null) == "${packages[*]}" ]]; then exit 0; fi

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod a+rx "$state" # apt downloads as another user
mkdir -p "$state"/{lists,archives}/partial "$sysroot"
touch "$state/status"
cat >"$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
Acquire::Retries "3";
Dir::Cache "$state";
Dir::State::lists "$state/lists";
Dir::State::status "$state/status";
END
apt=(apt-get -qq --config-file "$state/apt.conf")
"${apt[@]}" update || true # a source may lack arm64
if ! "${apt[@]}" install --download-only --no-install-recommends "${packages[@]}"; then
  echo "apt could not fetch the arm64 libraries. This needs Debian's sources, since Ubuntu's main ones lack arm64." >&2
  exit 2
fi

rm -f "$state"/archives/libc6-dev_*.deb # the cross compiler has its own headers, and the two do not mix
for archive in "$state"/archives/*.deb; do dpkg-deb --extract "$archive" "$sysroot"; done
# An absolute link would lead out of the folder.
find "$sysroot" -type l -lname '/*' | while read -r link; do
  ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
echo "${packages[*]}" >"$sysroot/packages"
