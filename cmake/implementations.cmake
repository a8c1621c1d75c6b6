# add_implementation(PROBLEM NAME SOURCE... [CUDA] [IN TARGET] [SPARE_RANKS N])
#
# Compiles the sources into an object library (`kmbench_ports` by default) and gives the implementation a conformance
# test. One whose toolkit is missing is not compiled, and `kmbench list` gives the reason. CUDA marks one that needs
# that toolkit and has no .cu file. SPARE_RANKS marks one that runs under MPI, and says how many ranks it needs
# besides its workers.
function(add_implementation problem name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "CUDA" "IN;SPARE_RANKS" "")
  set(sources ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_IN)
    set(arg_IN kmbench_ports)
  endif()
  get_property(program GLOBAL PROPERTY ${arg_IN}_program)
  get_property(missing GLOBAL PROPERTY ${arg_IN}_missing)
  if(NOT missing AND (arg_CUDA OR sources MATCHES "\\.cu(;|$)"))
    set(missing "${missing_CUDA}")
  endif()
  if(NOT missing)
    target_sources(${arg_IN} PRIVATE ${sources})
  endif()
  if(missing OR program)
    set_property(GLOBAL APPEND_STRING PROPERTY kmbench_unlinked
                 "      {Problem::${problem}, \"${name}\", \"${program}\", \"${missing}\", ${arg_SPARE_RANKS}},\n")
  endif()
  set_property(GLOBAL APPEND PROPERTY kmbench_implementations ${name})
endfunction()

# add_worker_library(TARGET PROGRAM FOUND MISSING)
#
# An object library for implementations that live in a worker program of their own. Unless FOUND, there is no such
# target, and MISSING gives the reason and the remedy.
function(add_worker_library target program found missing)
  set_property(GLOBAL PROPERTY ${target}_program ${program})
  if(found)
    add_library(${target} OBJECT)
    target_link_libraries(${target} PUBLIC kmbench_options)
  else()
    set_property(GLOBAL PROPERTY ${target}_missing "${missing}")
  endif()
endfunction()
