set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp)
add_custom_target(kmbench_build_info BYPRODUCTS ${build_info} VERBATIM
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${build_info}
                          -DVERSION=${PROJECT_VERSION} -DCOMPILER=${recorded_compiler} -DFLAGS=${recorded_flags}
                          -P ${PROJECT_SOURCE_DIR}/cmake/build_info.cmake)

get_property(unlinked GLOBAL PROPERTY kmbench_unlinked)
file(CONFIGURE OUTPUT unlinked.cpp @ONLY CONTENT [[
#include "bench/plan/contender.hpp"
std::vector<kmbench::bench::UnlinkedImplementation> kmbench::bench::unlinked_implementations() {
  return {
@unlinked@  };
}
]])

add_library(kmbench_harness STATIC ${build_info} ${CMAKE_CURRENT_BINARY_DIR}/unlinked.cpp)
kmbench_sources(kmbench_harness worker support machine worker)
kmbench_sources(kmbench_harness plan plan problems)
kmbench_sources(kmbench_harness run run verify conformance)
kmbench_sources(kmbench_harness record record compare)
add_dependencies(kmbench_harness kmbench_build_info)
target_link_libraries(kmbench_harness PUBLIC kmbench_datasets kmbench_neighbour PkgConfig::xxhash
                                             nlohmann_json::nlohmann_json
                                      PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
file(GLOB experiments CONFIGURE_DEPENDS experiments/*.json)
kmbench_embed(kmbench_harness experiment_files ${experiments})

# On a machine with no GPU, a run and its report show the papers' figures from the H100 beside the gaps.
set(reference_run fakhi mohammadi polotsk shalom toscano)
list(TRANSFORM reference_run REPLACE ".+" "${PROJECT_SOURCE_DIR}/results/h100/\\0.json")
kmbench_embed(kmbench_harness reference_run_files ${reference_run})
foreach(file IN LISTS reference_run)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/results/h100/${name} COPYONLY)
endforeach()
install(FILES ${reference_run} DESTINATION share/kmbench/results/h100)

# Nothing here is timed, and it compiles in half the time this way.
target_compile_options(kmbench_harness PRIVATE $<$<CONFIG:Release>:-O1>)
