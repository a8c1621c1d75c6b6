cmake_minimum_required(VERSION 3.22)
project(kmbench VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Checked benchmarks of k-means and nearest-neighbour search")

option(KMBENCH_CUDA "Build the CUDA implementations if the Toolkit is found" ON)
option(KMBENCH_PROGRAMS "Build the programs, and not the library alone" ${PROJECT_IS_TOP_LEVEL})
option(KMBENCH_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KMBENCH_WERROR "Treat warnings as errors" OFF)
option(KMBENCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(GNUInstallDirs)
# Libraries from outside the system's folders, such as conda's, are still found once installed.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include(cmake/toolchain.cmake)
include(cmake/embed.cmake)
include(cmake/implementations.cmake)

if(KMBENCH_PROGRAMS)
  add_subdirectory(impls)
  add_subdirectory(datasets)
  add_subdirectory(bench)
else()
  add_subdirectory(impls EXCLUDE_FROM_ALL)
endif()
add_subdirectory(library)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()

if(KMBENCH_TESTS AND KMBENCH_PROGRAMS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/worker)
endif()
