# Everything that `make bench` and `make test` need, without root. For the GPU implementations, put a CUDA Toolkit's
# nvcc on the PATH.
name: kmbench
channels: [conda-forge, nodefaults]
dependencies:
  - cxx-compiler
  - gxx <15  # the newest that every supported CUDA Toolkit since 12.8 accepts
  - cmake
  - make
  - pkg-config
  - benchmark
  - cli11
  - fast_float
  - fmt
  - gtest
  - icu
  - libcurl
  - libhwy
  - libjpeg-turbo
  - liblzf
  - libpng
  - libtiff
  - libegl-devel
  - libopengl-devel
  - libgl-devel
  - lz4-c
  - nanoflann >=1.5
  - openmpi
  - nlohmann_json
  - openssl
  - valgrind
  - xxhash
  - zlib
  - python >=3.11
  - jsonschema
  - matplotlib-base >=3.6
  - numpy
  - pillow
  - pytest
