# The Python package. A wheel installs it, and any other build leaves it in this folder, ready for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_engine NOMINSIZE STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN kmbench)
kmbench_sources(_engine bindings bindings)
target_link_libraries(_engine PRIVATE kmbench_engine)
target_compile_definitions(_engine PRIVATE KMBENCH_VERSION="${PROJECT_VERSION}")
# PyTorch and CuPy bring CUDA runtimes of their own, which must not meet ours.
target_link_options(_engine PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/bindings/exports.map)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY kmbench)

# Puts a file from outside python/kmbench into the package.
function(add_to_package file name)
  if(SKBUILD)
    install(FILES ${file} DESTINATION . RENAME ${name})
  else()
    configure_file(${file} kmbench/${name} COPYONLY)
  endif()
endfunction()

# The worker kit has one source, which users also copy by itself.
add_to_package(${PROJECT_SOURCE_DIR}/scripts/peers/kmbench_worker.py worker.py)
add_to_package(${PROJECT_SOURCE_DIR}/docs/results.schema.json results.schema.json)
if(missing_harness)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/why-no-harness.txt "${missing_harness}")
  add_to_package(${CMAKE_CURRENT_BINARY_DIR}/why-no-harness.txt why-no-harness.txt)
endif()

if(SKBUILD)
  # A wheel's prefix is the package's folder, so the harness lies in its bin and share as under any other prefix, and Highway
  # in its lib. With an RPATH, and not a RUNPATH, one of Highway's libraries finds the other.
  install(TARGETS _engine LIBRARY DESTINATION .)
  set_property(TARGET _engine PROPERTY INSTALL_RPATH "$ORIGIN/lib")
  target_link_options(kmbench_options INTERFACE LINKER:--disable-new-dtags)
  foreach(program kmbench kmbench-gl kmbench-mpi)
    if(TARGET ${program})
      set_property(TARGET ${program} PROPERTY INSTALL_RPATH "$ORIGIN/../lib")
    endif()
  endforeach()
  return()
endif()

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kmbench/*.py kmbench/*.pyi kmbench/py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
if(NOT missing_harness)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kmbench/bin)
  file(CREATE_LINK ../../../kmbench ${CMAKE_CURRENT_BINARY_DIR}/kmbench/bin/kmbench SYMBOLIC)
endif()
