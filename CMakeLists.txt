cmake_minimum_required(VERSION 3.22)
project(kmbench VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Checked benchmarks of k-means and nearest-neighbour search")

option(KMBENCH_CUDA "Build the CUDA implementations if the Toolkit is found" ON)
option(KMBENCH_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(KMBENCH_WERROR "Treat warnings as errors" OFF)
option(KMBENCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/toolchain.cmake)
include(cmake/embed.cmake)
include(cmake/implementations.cmake)

add_subdirectory(impls)
add_subdirectory(datasets)
add_subdirectory(bench)

if(KMBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/worker)
endif()
