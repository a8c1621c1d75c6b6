#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS [TARGET...]]    Fuzzes each parser for that long, under ASan and UBSan. It needs clang and
# its runtime (clang-19, libclang-rt-19-dev). The corpus, and any input that fails, are kept in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || targets=(text number npy pnm exif)
out=build/fuzz
compile=("${CXX:-clang++-19}" -std=c++20 -O1 -g1 -I. -Iinclude -D_GLIBCXX_ASSERTIONS
         "-fsanitize=address,undefined,fuzzer" -fno-sanitize-recover=all)

mkdir -p "$out"/{text,number,npy,pnm,exif}
printf 'A title\n# note\nx,"y ""1""",name\r\n1.5,-2e3,"a\nb"\n3,4,c\n' >"$out/text/commas"
printf ';x;y\n0;1,5;2\n1;3;4,250\n' >"$out/text/semicolons"
printf '\xff\xfe1\0 \0002\0\n\0003\0\t\0004\0' >"$out/text/utf-16"
printf -- '-1234.5678e-300' >"$out/number/plain"
printf "\x93NUMPY\x01\0\x36\0{'descr':'>f2','fortran_order':True,'shape':(2,2,)}  \n12345678" >"$out/npy/half"
printf 'P2\n# note\n2 1 9\n1 2\n' >"$out/pnm/text"
printf 'P6 1 1 65535\naabbcc' >"$out/pnm/bytes"
printf 'MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0' >"$out/exif/turned"

objects=()
for source in datasets/{files,gzip,image,limits,npy,painting,read,resources}.cpp datasets/{image,text}/*.cpp; do
  objects+=("$out/${source//\//-}.o")
  if [[ ! -e ${objects[-1]} || -n $(find "$source" datasets/{.,*/}/*.hpp -newer "${objects[-1]}" 2>/dev/null) ]]; then
    "${compile[@]}" -c "$source" -o "${objects[-1]}"
  fi
done
for target in "${targets[@]}"; do
  "${compile[@]}" "-DTARGET=fuzz_$target" tests/fuzz/parsers.cpp "${objects[@]}" -lfmt -ljpeg -lpng -ltiff -lz \
    -licui18n -licuuc -o "$out/fuzz-$target"
  "$out/fuzz-$target" -max_total_time="$seconds" -max_len=512 -timeout=10 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$out/" "$out/$target"
done
