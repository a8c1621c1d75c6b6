# libkmbench: the engine. It is shared, so that its users need no CUDA Toolkit, fmt or Highway headers.
add_library(kmbench_library SHARED)
add_library(kmbench::kmbench ALIAS kmbench_library)
target_link_libraries(kmbench_library PRIVATE kmbench_engine)
target_include_directories(kmbench_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kmbench_library INTERFACE cxx_std_20)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(kmbench_library PRIVATE LINKER:--version-script=${exports})
# Structs gain members between minor versions, so each has a file name of its own.
set_target_properties(kmbench_library PROPERTIES OUTPUT_NAME kmbench EXPORT_NAME kmbench VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINK_DEPENDS ${exports})

if(PROJECT_IS_TOP_LEVEL)
  return()
endif()

# A project that fetches this one installs the library with its own programs, and they look for it from the prefix and from
# its bin. The options are in a file because the generators do not agree on how to quote a dollar sign.
install(TARGETS kmbench_library LIBRARY NAMELINK_SKIP)
file(RELATIVE_PATH from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(CONFIGURE OUTPUT rpath.txt CONTENT [[-rpath "$ORIGIN/@from_bin@:$ORIGIN/@from_prefix@:$ORIGIN"]] @ONLY)
target_link_options(kmbench_library INTERFACE "$<BUILD_INTERFACE:LINKER:@${PROJECT_BINARY_DIR}/rpath.txt>")
