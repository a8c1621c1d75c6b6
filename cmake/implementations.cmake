# add_implementation(PROBLEM NAME SOURCE... [IN TARGET])
#
# Compiles the sources into an object library (`kmbench_ports` by default) and gives the implementation a conformance
# test. One whose toolkit is missing is not compiled, and `kmbench list` gives the reason.
function(add_implementation problem name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "IN" "")
  set(sources ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_IN)
    set(arg_IN kmbench_ports)
  endif()
  # A worker program's library says which program that is, and why it cannot be built.
  get_property(program GLOBAL PROPERTY ${arg_IN}_program)
  get_property(missing GLOBAL PROPERTY ${arg_IN}_missing)
  if(NOT missing AND sources MATCHES "\\.cu(;|$)")
    set(missing "${missing_CUDA}")
  endif()
  if(NOT missing)
    target_sources(${arg_IN} PRIVATE ${sources})
  endif()
  if(missing OR program)
    set_property(GLOBAL APPEND_STRING PROPERTY kmbench_outsiders
                 "      {Problem::${problem}, \"${name}\", \"${program}\", \"${missing}\"},\n")
  endif()
  set_property(GLOBAL APPEND PROPERTY kmbench_implementations ${name})
endfunction()
