# Run at every build, to write the commit and a hash of the reference's sources to OUTPUT if they changed.
execute_process(COMMAND git describe --always --dirty --abbrev=12 WORKING_DIRECTORY ${SOURCE}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()

file(GLOB reference_sources ${SOURCE}/impls/reference/* ${SOURCE}/library/core/contract.*
     ${SOURCE}/include/kmbench/half.hpp)
set(hashes "")
foreach(file IN LISTS reference_sources)
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 reference_hash "${hashes}")

file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "bench/machine/build_info.hpp"
const kmbench::bench::BuildInfo kmbench::bench::build_info{
    "@VERSION@", "@commit@", R"x(@COMPILER@)x", R"x(@FLAGS@)x", "@reference_hash@"};
]])
