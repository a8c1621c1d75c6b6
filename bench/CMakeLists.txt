find_package(benchmark 1.7 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info.cpp)
add_custom_target(kmbench_build_info BYPRODUCTS ${build_info} VERBATIM
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${build_info}
                          -DVERSION=${PROJECT_VERSION} -DCOMPILER=${recorded_compiler} -DFLAGS=${recorded_flags}
                          -P ${PROJECT_SOURCE_DIR}/cmake/build_info.cmake)

get_property(outsiders GLOBAL PROPERTY kmbench_outsiders)
file(CONFIGURE OUTPUT outsiders.cpp @ONLY CONTENT [[
#include "bench/plan/contender.hpp"
std::vector<kmbench::bench::Outsider> kmbench::bench::outsiders() {
  return {
@outsiders@  };
}
]])

add_library(kmbench_harness STATIC ${build_info} ${CMAKE_CURRENT_BINARY_DIR}/outsiders.cpp $<TARGET_OBJECTS:kmbench_fit>)
kmbench_sources(kmbench_harness worker support machine worker)
kmbench_sources(kmbench_harness plan plan apply)
kmbench_sources(kmbench_harness run run verify conformance)
kmbench_sources(kmbench_harness record record compare)
add_dependencies(kmbench_harness kmbench_build_info)
target_link_libraries(kmbench_harness PUBLIC kmbench_datasets PkgConfig::xxhash nlohmann_json::nlohmann_json
                                      PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
file(GLOB experiments CONFIGURE_DEPENDS experiments/*.json)
kmbench_embed(kmbench_harness experiment_files ${experiments})

add_executable(kmbench)
kmbench_sources(kmbench cli cli)
target_link_libraries(kmbench PRIVATE kmbench_harness kmbench_core kmbench_ports CLI11::CLI11)

include(${PROJECT_SOURCE_DIR}/cmake/report.cmake)

foreach(kind gl mpi)
  if(TARGET kmbench_${kind})
    file(GLOB sources CONFIGURE_DEPENDS programs/${kind}_*.cpp)
    add_executable(kmbench-${kind} ${sources})
    target_link_libraries(kmbench-${kind} PRIVATE kmbench_harness kmbench_core kmbench_${kind})
    target_link_options(kmbench-${kind} PRIVATE LINKER:--as-needed)
    add_dependencies(kmbench kmbench-${kind})
    install(TARGETS kmbench-${kind} DESTINATION bin)
  endif()
endforeach()

# Nothing here is timed, and it compiles in half the time this way.
target_compile_options(kmbench_harness PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(kmbench PRIVATE $<$<CONFIG:Release>:-O1>)
