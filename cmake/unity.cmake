# kmbench_unity(TARGET GROUP PATTERN...) adds the C++ files to TARGET as one translation unit. Most of a file's time, in the
# compiler and in clang-tidy, goes on headers that its neighbours share. So names that are private to a file must differ
# within a group.
function(kmbench_unity target group)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KMBENCH_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# kmbench_sources(TARGET GROUP FOLDER...) does the same for whole folders.
function(kmbench_sources target group)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  kmbench_unity(${target} ${group} ${patterns})
endfunction()
