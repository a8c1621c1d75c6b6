# kmbench_embed(TARGET FUNCTION FILE...) compiles the files into TARGET, and defines
# `std::span<const EmbeddedFile> kmbench::FUNCTION()` to list them.
function(kmbench_embed target function)
  set(definitions "")
  set(entries "")
  set(paths "")
  foreach(file IN LISTS ARGN)
    get_filename_component(path ${file} ABSOLUTE)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER "kmbench_${function}_${name}" symbol)
    string(APPEND definitions
           "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${path}\"\n${symbol}_end: .byte 0\n.popsection)\");\n"
           "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <span>
#include "kmbench/embedded.hpp"
@definitions@
namespace kmbench {
std::span<const EmbeddedFile> @function@() {
  static const EmbeddedFile files[] = {
@entries@  };
  return files;
}
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()
