# The Python package. A wheel installs it, and any other build leaves it in this folder, ready for PYTHONPATH.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_engine NOMINSIZE STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN kmbench)
kmbench_sources(_engine bindings bindings)
target_link_libraries(_engine PRIVATE kmbench_engine)
target_compile_definitions(_engine PRIVATE KMBENCH_VERSION="${PROJECT_VERSION}")
# PyTorch and CuPy bring CUDA runtimes of their own, which must not meet ours. With an RPATH, and not a RUNPATH, one of
# Highway's libraries finds the other.
target_link_options(_engine PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/bindings/exports.map,--disable-new-dtags)
set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY kmbench INSTALL_RPATH "$ORIGIN/lib")

# The worker kit has one source, which users also copy by itself.
set(worker_kit ${PROJECT_SOURCE_DIR}/scripts/peers/kmbench_worker.py)
if(SKBUILD)
  install(TARGETS _engine LIBRARY DESTINATION kmbench)
  install(FILES ${worker_kit} DESTINATION kmbench RENAME worker.py)
  return()
endif()
configure_file(${worker_kit} kmbench/worker.py COPYONLY)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} kmbench/*.py kmbench/*.pyi kmbench/py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
