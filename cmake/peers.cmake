# The peers written in Python: their launcher goes beside kmbench, and their adapters where it looks for them.
file(GLOB adapters CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/peers/*.py)
foreach(adapter IN LISTS adapters)
  get_filename_component(name ${adapter} NAME)
  configure_file(${adapter} ${PROJECT_BINARY_DIR}/peers/${name} COPYONLY)
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/scripts/peers/kmbench-peer.sh ${PROJECT_BINARY_DIR}/kmbench-peer COPYONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/kmbench-peer DESTINATION bin)
install(FILES ${adapters} DESTINATION share/kmbench/peers)

# add_peer(PROBLEM NAME)
#
# Makes a name in scripts/peers/serve_peer.py known to kmbench. Whether its library is installed is asked at run time.
function(add_peer problem name)
  set_property(GLOBAL APPEND_STRING PROPERTY kmbench_unlinked
               "      {Problem::${problem}, \"${name}\", \"kmbench-peer\", \"\"},\n")
endfunction()
