# Other people's libraries.
include(${PROJECT_SOURCE_DIR}/cmake/peers.cmake)

add_peer(kmeans sklearn)
add_peer(kmeans sklearn-elkan)
add_peer(kmeans sklearn-histogram)
add_peer(kmeans sklearn-intelex)
add_peer(kmeans faiss)
add_peer(kmeans opencv)
add_peer(kmeans torch)
add_peer(kmeans flash-kmeans)
add_peer(kmeans flashlib)

add_peer(nearest scipy)
add_peer(nearest pykdtree)
add_peer(nearest cupy)

find_path(KMBENCH_NANOFLANN nanoflann.hpp)
if(KMBENCH_NANOFLANN)
  target_include_directories(kmbench_ports SYSTEM PRIVATE ${KMBENCH_NANOFLANN})
  add_implementation(nearest nanoflann nanoflann.cpp)
else()
  set_property(GLOBAL PROPERTY kmbench_nanoflann_missing
               "built without nanoflann, so install libnanoflann-dev and run `make`")
  add_implementation(nearest nanoflann nanoflann.cpp IN kmbench_nanoflann)
endif()
