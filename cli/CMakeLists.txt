# `fit`, `quantize` and `nearest`, of which kmbench-mpi needs the first.
add_library(kmbench_apply STATIC)
kmbench_sources(kmbench_apply apply apply)
target_link_libraries(kmbench_apply PUBLIC kmbench_harness)

add_executable(kmbench)
kmbench_sources(kmbench cli .)
target_link_libraries(kmbench PRIVATE kmbench_apply kmbench_engine kmbench_registry kmbench_ports CLI11::CLI11)
if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS kmbench)
  # The samples are inside the program, so their licences go with it.
  file(GLOB credits ${PROJECT_SOURCE_DIR}/datasets/samples/LICENSE* ${PROJECT_SOURCE_DIR}/datasets/samples/README*)
  install(FILES ${credits} DESTINATION ${CMAKE_INSTALL_DOCDIR}/samples)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/report.cmake)

foreach(kind gl mpi)
  if(TARGET kmbench_${kind})
    file(GLOB sources CONFIGURE_DEPENDS programs/${kind}_*.cpp)
    add_executable(kmbench-${kind} ${sources})
    target_link_libraries(kmbench-${kind} PRIVATE kmbench_apply kmbench_engine kmbench_registry kmbench_${kind})
    target_link_options(kmbench-${kind} PRIVATE LINKER:--as-needed)
    add_dependencies(kmbench kmbench-${kind})
    install(TARGETS kmbench-${kind} DESTINATION bin)
  endif()
endforeach()

# Nothing here is timed, and it compiles in half the time this way.
foreach(target kmbench kmbench_apply)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

# The experiment `calls` races the package, which must be of the same source.
if(TARGET _engine)
  add_dependencies(kmbench _engine)
endif()
