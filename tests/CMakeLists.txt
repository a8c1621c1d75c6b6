find_package(GTest QUIET)
if(NOT GTest_FOUND)
  message(STATUS "No GoogleTest, so no tests")
  return()
endif()

set(environment KMBENCH_OFFLINE=1 KMBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/cache KMBENCH=$<TARGET_FILE:kmbench>)

add_executable(kmbench-tests)
kmbench_sources(kmbench-tests unit unit)
target_link_libraries(kmbench-tests PRIVATE kmbench_harness kmbench_engine kmbench_registry kmbench_ports GTest::gtest_main)
target_compile_options(kmbench-tests PRIVATE -O0)
# Unoptimised and sanitized, the sweep over instruction sets takes two minutes.
add_test(NAME unit COMMAND kmbench-tests --gtest_brief=1 --gtest_filter=-$<$<BOOL:${KMBENCH_SANITIZE}>:*InstructionSet*>)
set_tests_properties(unit PROPERTIES ENVIRONMENT "${environment}")

add_executable(library-tests)
kmbench_unity(library-tests library library/batch_test.cpp library/centres_test.cpp library/engine_test.cpp library/fits_test.cpp library/half_test.cpp library/index_test.cpp
              library/search_test.cpp)
if(NOT missing_CUDA)
  kmbench_unity(library-tests library library/cuda_test.cpp)
endif()
target_link_libraries(library-tests PRIVATE kmbench_library kmbench_options GTest::gtest_main)
target_compile_options(library-tests PRIVATE -O0)
add_test(NAME unit/library COMMAND library-tests --gtest_brief=1)
if(NOT missing_CUDA)
  # It reads how much of the card is free.
  set_tests_properties(unit/library PROPERTIES RUN_SERIAL ON)
endif()

# An implementation is tested by being registered.
get_property(implementations GLOBAL PROPERTY kmbench_implementations)
list(REMOVE_DUPLICATES implementations)
foreach(name IN LISTS implementations)
  set(small "")
  # The exact implementations' tests hold the reference's bits to the known answers of the large cases.
  if(KMBENCH_SANITIZE OR name STREQUAL "reference")
    set(small --small)
  endif()
  add_test(NAME conformance/${name} COMMAND kmbench check --impl ${name} --out ${PROJECT_BINARY_DIR} ${small})
  set_tests_properties(conformance/${name} PROPERTIES ENVIRONMENT "${environment}"
                                                      SKIP_REGULAR_EXPRESSION "Nothing could be checked here")
endforeach()

# It then finds the reference's answers in the cache.
set_tests_properties(conformance/tuned-mpi PROPERTIES DEPENDS conformance/tuned-cpu)

find_package(nlohmann_json REQUIRED)
add_executable(searching-worker cli/searching_worker.cpp)
target_link_libraries(searching-worker PRIVATE kmbench_options nlohmann_json::nlohmann_json)
target_compile_options(searching-worker PRIVATE -O0)

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/find-python.sh pytest jsonschema numpy PIL
                OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME cli/${name} COMMAND ${python} -B -m pytest ${script})
  set_tests_properties(cli/${name} PROPERTIES ENVIRONMENT "${environment};KMBENCH_SANITIZED=${KMBENCH_SANITIZE}")
endforeach()

if(NOT TARGET _engine)
  return()
endif()
list(APPEND environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
file(GLOB scripts CONFIGURE_DEPENDS python/test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME python/${name} COMMAND ${Python_EXECUTABLE} -B -m pytest ${script})
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()
# pip builds a wheel in a new folder each time. ccache knows its files again if that folder lies within the checkout and
# holds the build too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tmp)
set_property(TEST python/test_install APPEND PROPERTY ENVIRONMENT TMPDIR=${PROJECT_BINARY_DIR}/tmp SKBUILD_BUILD_DIR=build)
# PyPI's PyTorch takes gigabytes, so it is tested where the environment's own Python has it, with that one's NumPy.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys._base_executable)"
                OUTPUT_VARIABLE base_python OUTPUT_STRIP_TRAILING_WHITESPACE)
add_test(NAME python/outside_the_environment COMMAND ${base_python} -B -m pytest test_arrays.py test_tensors.py test_manual.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
set_tests_properties(python/outside_the_environment PROPERTIES ENVIRONMENT "${environment}")

add_library(python-speed MODULE ${PROJECT_SOURCE_DIR}/scripts/python_speed.cpp)
target_link_libraries(python-speed PRIVATE kmbench_library kmbench_options)
