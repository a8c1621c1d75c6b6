#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS [TARGET...]]    Fuzzes each parser for that long, under ASan and UBSan. It needs clang and
# its runtime (clang-19, libclang-rt-19-dev, libomp-19-dev). The corpus, and any input that fails, are kept in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-60}
targets=("${@:2}")
all=(text number npy pnm exif arff pts ply pcd vecs safetensors sparse)
((${#targets[@]})) || targets=("${all[@]}")
out=build/fuzz
compile=("${CXX:-clang++-19}" -std=c++20 -fopenmp -O1 -g1 -I. -Iinclude -I/usr/include/liblzf -D_GLIBCXX_ASSERTIONS
         "-fsanitize=address,undefined,fuzzer" -fno-sanitize-recover=all)

mkdir -p "${all[@]/#/$out/}"
printf 'A title\n# note\nx,"y ""1""",name\r\n1.5,-2e3,"a\nb"\n3,4,c\n' >"$out/text/commas"
printf ';x;y\n0;1,5;2\n1;3;4,250\n' >"$out/text/semicolons"
printf '\xff\xfe1\0 \0002\0\n\0003\0\t\0004\0' >"$out/text/utf-16"
printf -- '-1234.5678e-300' >"$out/number/plain"
printf "\x93NUMPY\x01\0\x36\0{'descr':'>f2','fortran_order':True,'shape':(2,2,)}  \n12345678" >"$out/npy/half"
printf 'P2\n# note\n2 1 9\n1 2\n' >"$out/pnm/text"
printf 'P6 1 1 65535\naabbcc' >"$out/pnm/bytes"
printf 'MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0' >"$out/exif/turned"
printf 'id,x,y\n,kg,m\n1,,\n2,5,6\n,,\n3,7,NA\nTotal,1,2\n' >"$out/text/gaps"
printf "@relation r\n@attribute x real\n@attribute 'a b' {p,q}\n@attribute y real\n@data\n1,'p',?\n{0 1,2 3},{2}\n" >"$out/arff/both"
printf '1\n1 2 3 4\n2\n5 6 7 8\n9 1 nan 3\n' >"$out/pts/blocks"
ply='element face 1\nproperty list uchar uchar i\nelement vertex 2\nproperty float x\nproperty short t\nend_header\n'
printf '%b' "ply\nformat ascii 1.0\n${ply}1 0\n1 2\n3 4\n" >"$out/ply/text"
printf '%b' "ply\nformat binary_big_endian 1.0\n$ply\x01zaaaabbccccdd" >"$out/ply/bytes"
pcd='VERSION .7\nFIELDS x _ t\nSIZE 4 1 1\nTYPE F U I\nCOUNT 1 1 2\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA'
printf '%b' "$pcd ascii\n1 2 3\n4 5 6\n" >"$out/pcd/text"
printf '%b' "$pcd binary\naaaabccddddeff" >"$out/pcd/bytes"
printf '%b' "$pcd binary_compressed\n\x0f\0\0\0\x0e\0\0\0\x0daaaaddddbeccff" >"$out/pcd/packed"
printf '\x02\0\0\0aaaabbbb\x02\0\0\0ccccdddd' >"$out/vecs/two"
printf '\x38\0\0\0\0\0\0\0{"t":{"dtype":"F16","shape":[2,2],"data_offsets":[0,8]}}aabbccdd' >"$out/safetensors/half"
printf '%%%%MatrixMarket matrix coordinate real symmetric\n%% note\n3 3 2\n1 1 1.5\n3 2 -2\n' >"$out/sparse/market"
printf '1 qid:2 1:0.5 7:2 # note\n-1\n0,3 2:1e3\n' >"$out/sparse/svmlight"

objects=()
for source in datasets/{columns,counters,files,gaps,gzip,image,limits,npy,painting,read,stored,temporary,write}.cpp \
  datasets/{formats,image,text}/*.cpp library/core/resources.cpp; do
  objects+=("$out/${source//\//-}.o")
  if [[ ! -e ${objects[-1]} || -n $(find "$source" datasets/{.,*/}/*.hpp -newer "${objects[-1]}" 2>/dev/null) ]]; then
    "${compile[@]}" -c "$source" -o "${objects[-1]}"
  fi
done
for target in "${targets[@]}"; do
  "${compile[@]}" "-DTARGET=fuzz_$target" tests/fuzz/parsers.cpp "${objects[@]}" -lfmt -ljpeg -lpng -ltiff -lz \
    -llzf -licui18n -licuuc -o "$out/fuzz-$target"
  "$out/fuzz-$target" -max_total_time="$seconds" -max_len=512 -timeout=10 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 -artifact_prefix="$out/" "$out/$target"
done
