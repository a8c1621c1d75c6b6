# What the engine needs: OpenMP, `fmt_target` and `highway_target`. A wheel's build downloads the last two if the system lacks them.
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(NOT SKBUILD)
  find_package(PkgConfig REQUIRED)
  find_package(fmt REQUIRED)
  pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0 libhwy-contrib)
  set(fmt_target fmt::fmt)
  set(highway_target PkgConfig::highway)
  return()
endif()

# Sets NAME_SOURCE_DIR, and adds none of its targets. Debian's archive keeps what its mirrors drop.
macro(download_source name hash debian_file)
  message(STATUS "${name} is not installed, so it is downloaded. Offline, install it or set FETCHCONTENT_SOURCE_DIR_<NAME>.")
  FetchContent_Declare(${name} URL_HASH SHA256=${hash} SOURCE_SUBDIR none DOWNLOAD_EXTRACT_TIMESTAMP OFF
                       URL https://deb.debian.org/debian/pool/main/${debian_file}
                           https://archive.debian.org/debian/pool/main/${debian_file} ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()
include(FetchContent)

find_package(fmt 9 QUIET)
set(fmt_target fmt::fmt-header-only)
if(NOT fmt_FOUND)
  download_source(fmt 7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17 f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz)
  set(fmt_target kmbench_fmt)
  add_library(kmbench_fmt INTERFACE)
  target_include_directories(kmbench_fmt SYSTEM INTERFACE ${fmt_SOURCE_DIR}/include)
  target_compile_definitions(kmbench_fmt INTERFACE FMT_HEADER_ONLY)
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(highway QUIET IMPORTED_TARGET GLOBAL libhwy>=1.0 libhwy-contrib)
endif()
if(highway_FOUND)
  set(highway_target PkgConfig::highway)
  # The wheel takes the shared libraries along, under the names that the loader asks for.
  list(FILTER highway_LINK_LIBRARIES INCLUDE REGEX "libhwy[^/]*\\.so$")
  foreach(library IN LISTS highway_LINK_LIBRARIES)
    file(REAL_PATH ${library} real_file)
    string(REGEX MATCH "libhwy[^/]*\\.so\\.[0-9]+" soname ${real_file})
    install(FILES ${real_file} DESTINATION lib RENAME ${soname})
  endforeach()
  return()
endif()

download_source(highway 7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343 h/highway/highway_1.2.0.orig.tar.gz
                https://github.com/google/highway/archive/refs/tags/1.2.0.tar.gz)
# Highway's own build sorts every type of key, and takes longer than the engine's. The linker drops the calls of the others.
set(sources abort aligned_allocator per_target targets contrib/sort/vqsort contrib/sort/vqsort_f32a contrib/sort/vqsort_f64a
            contrib/sort/vqsort_u64a)
list(TRANSFORM sources REPLACE ".+" "${highway_SOURCE_DIR}/hwy/\\0.cc")
set(highway_target kmbench_highway)
add_library(kmbench_highway STATIC ${sources})
set_target_properties(kmbench_highway PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(kmbench_highway SYSTEM PUBLIC ${highway_SOURCE_DIR})
target_compile_definitions(kmbench_highway PUBLIC HWY_STATIC_DEFINE)
target_compile_options(kmbench_highway PRIVATE -ffunction-sections -fdata-sections)
target_link_options(kmbench_highway INTERFACE LINKER:--gc-sections)
install(FILES ${highway_SOURCE_DIR}/LICENSE-BSD3 DESTINATION ${SKBUILD_METADATA_DIR}/licenses/highway)
