# What the programs need besides the engine's dependencies. A wheel's build goes on without them, and `missing_harness` then
# says what to install. Any other build stops.
set(debian_packages "")
set(conda_packages "")
set(need REQUIRED)
if(SKBUILD)
  set(need QUIET)
endif()

macro(note_unless found debian conda)
  if(NOT ${found})
    list(APPEND debian_packages ${debian})
    list(APPEND conda_packages ${conda})
  endif()
endmacro()

# find_harness_package(NAME DEBIAN_PACKAGE CONDA_PACKAGE [ARGUMENT_OF_FIND_PACKAGE...])
macro(find_harness_package name debian conda)
  find_package(${name} ${ARGN} ${need})
  note_unless(${name}_FOUND ${debian} ${conda})
endmacro()

find_harness_package(benchmark libbenchmark-dev benchmark 1.7)
find_harness_package(CLI11 libcli11-dev cli11)
find_harness_package(CURL libcurl4-openssl-dev libcurl)
find_harness_package(FastFloat libfast-float-dev fast_float)
find_harness_package(ICU libicu-dev icu COMPONENTS i18n uc)
find_harness_package(JPEG libjpeg-dev libjpeg-turbo)
find_harness_package(nlohmann_json nlohmann-json3-dev nlohmann_json)
find_harness_package(OpenSSL libssl-dev openssl COMPONENTS Crypto)
find_harness_package(PkgConfig pkg-config pkg-config)
find_harness_package(PNG libpng-dev libpng)
find_harness_package(TIFF libtiff-dev libtiff)
find_harness_package(ZLIB zlib1g-dev zlib)

if(PkgConfig_FOUND)
  pkg_check_modules(xxhash ${need} IMPORTED_TARGET GLOBAL libxxhash)
endif()
note_unless(xxhash_FOUND libxxhash-dev xxhash)

# liblzf's own release has no package file, and Debian and conda-forge put its header in different places.
find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf)
find_library(LZF_LIBRARY lzf)
include(FindPackageHandleStandardArgs)
set(LZF_FIND_${need} ON)
find_package_handle_standard_args(LZF REQUIRED_VARS LZF_LIBRARY LZF_INCLUDE_DIR)
note_unless(LZF_FOUND liblzf-dev liblzf)

set(missing_harness "")
if(debian_packages)
  list(JOIN debian_packages " " debian_packages)
  list(JOIN conda_packages " " conda_packages)
  string(CONCAT missing_harness "its build did not find the harness's libraries, or found versions that are too old.\n"
                                "  On Debian or Ubuntu:  apt-get install ${debian_packages}\n"
                                "  With conda:           conda install -c conda-forge ${conda_packages}\n"
                                "Then ${build_again}.")
  message(WARNING "This wheel gets the engine alone, since ${missing_harness}")
endif()
