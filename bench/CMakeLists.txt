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

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp machine/*.cpp plan/*.cpp worker/*.cpp run/*.cpp verify/*.cpp
                                    record/*.cpp compare/*.cpp conformance/*.cpp)
add_library(kmbench_harness STATIC ${sources} ${build_info} ${CMAKE_CURRENT_BINARY_DIR}/outsiders.cpp)
add_dependencies(kmbench_harness kmbench_build_info)
target_link_libraries(kmbench_harness PUBLIC kmbench_datasets PkgConfig::xxhash nlohmann_json::nlohmann_json
                                      PRIVATE benchmark::benchmark ${CMAKE_DL_LIBS})
file(GLOB sources CONFIGURE_DEPENDS apply/*.cpp)
target_sources(kmbench_harness PRIVATE ${sources} $<TARGET_OBJECTS:kmbench_fit>)
file(GLOB experiments CONFIGURE_DEPENDS experiments/*.json)
kmbench_embed(kmbench_harness experiment_files ${experiments})

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(kmbench ${sources})
target_link_libraries(kmbench PRIVATE kmbench_harness kmbench_core kmbench_ports CLI11::CLI11)

foreach(kind gl mpi)
  if(TARGET kmbench_${kind})
    add_executable(kmbench-${kind} programs/${kind}_worker.cpp)
    target_link_libraries(kmbench-${kind} PRIVATE kmbench_harness kmbench_core kmbench_${kind})
    target_link_options(kmbench-${kind} PRIVATE LINKER:--as-needed)
    add_dependencies(kmbench kmbench-${kind})
    install(TARGETS kmbench-${kind} DESTINATION bin)
  endif()
endforeach()

# Nothing here is timed, and it compiles in half the time this way.
foreach(target kmbench_harness kmbench)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
