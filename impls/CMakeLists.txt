# Object libraries, because a static archive would drop the implementations' self-registering objects.
# The registry, with the engine's implementations in it. Every program links it.
add_library(kmbench_registry OBJECT)
kmbench_unity(kmbench_registry registry registry.cpp fit.cpp support/cpu_device.cpp support/host_ceilings.cpp
              tuned/solvers.cpp)
target_link_libraries(kmbench_registry PUBLIC kmbench_engine)

# The part of the reference that the judge calls, and so every program links.
add_library(kmbench_neighbour STATIC reference/neighbour.cpp)
target_link_libraries(kmbench_neighbour PUBLIC kmbench_options)

# The reference and the papers' designs.
add_library(kmbench_ports OBJECT)
target_link_libraries(kmbench_ports PUBLIC kmbench_options ${highway_target})

file(GLOB reference CONFIGURE_DEPENDS reference/*.cpp)
set_property(SOURCE ${reference} PROPERTY COMPILE_OPTIONS ${hot_code_flags})

if(missing_CUDA)
  target_sources(kmbench_registry PRIVATE support/no_cuda.cpp)
  target_sources(kmbench_ports PRIVATE reference/no_gpu.cpp)
else()
  target_sources(kmbench_registry PRIVATE support/cuda.cpp support/gpu_ceilings.cu)
  target_sources(kmbench_ports PRIVATE reference/assign_gpu.cu)
endif()

if(KMBENCH_OPENGL)
  find_package(OpenGL QUIET COMPONENTS OpenGL EGL)
endif()
add_worker_library(kmbench_gl kmbench-gl "${OpenGL_EGL_FOUND}"
                   "built without OpenGL, so install libegl-dev, libopengl-dev and libgl-dev and ${build_again}")
if(TARGET kmbench_gl)
  file(GLOB shaders CONFIGURE_DEPENDS shalom/shaders/*.glsl)
  kmbench_embed(kmbench_gl shader_files ${shaders})
  target_sources(kmbench_gl PRIVATE support/egl.cpp support/gl.cpp)
  target_link_libraries(kmbench_gl PUBLIC OpenGL::OpenGL OpenGL::EGL)
endif()

if(KMBENCH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    pkg_check_modules(lz4 QUIET IMPORTED_TARGET GLOBAL liblz4)
  endif()
endif()
if(KMBENCH_MPI AND MPI_FOUND AND lz4_FOUND)
  set(with_mpi ON)
endif()
add_worker_library(kmbench_mpi kmbench-mpi "${with_mpi}"
                   "built without MPI, so install libopenmpi-dev, openmpi-bin and liblz4-dev and ${build_again}")
if(TARGET kmbench_mpi)
  target_sources(kmbench_mpi PRIVATE support/mpi.cpp)
  target_link_libraries(kmbench_mpi PUBLIC MPI::MPI_CXX PkgConfig::lz4)
  if(NOT missing_CUDA)
    target_sources(kmbench_mpi PRIVATE fakhi/gpu_team_leader.cu)
  endif()
endif()

file(GLOB tuned_mpi CONFIGURE_DEPENDS tuned/mpi/*.cpp)

add_implementation(kmeans reference reference/kmeans.cpp)
add_implementation(kmeans serial polotsk/serial.cpp)
add_implementation(kmeans serial-onepass polotsk/serial_onepass.cpp polotsk/one_pass.cpp)
add_implementation(kmeans threads polotsk/threads.cpp)
add_implementation(kmeans cuda-block polotsk/cuda_block.cu)
add_implementation(kmeans glsl shalom/glsl.cpp IN kmbench_gl)
add_implementation(kmeans cuda-texture shalom/cuda_texture.cu)
add_implementation(kmeans cuda-atomic toscano/cuda_atomic.cu)
add_implementation(kmeans cuda-tiles fakhi/cuda_tiles.cpp fakhi/gpu_team_leader.cu)
add_implementation(kmeans mpi-agents fakhi/mpi_agents.cpp IN kmbench_mpi SPARE_RANKS 1)
add_implementation(kmeans tuned-cpu tuned/cpu.cpp IN kmbench_registry)
add_implementation(kmeans tuned-cpu-avx2 tuned/avx2.cpp)
add_implementation(kmeans tuned-cuda tuned/cuda.cpp CUDA IN kmbench_registry)
add_implementation(kmeans tuned-mpi ${tuned_mpi} IN kmbench_mpi SPARE_RANKS 0)

add_implementation(nearest reference reference/nearest.cpp)
add_implementation(nearest serial mohammadi/serial.cpp)
add_implementation(nearest threads mohammadi/threads.cpp)
add_implementation(nearest cuda-global mohammadi/cuda_global.cu)
add_implementation(nearest cuda-tiled mohammadi/cuda_tiled.cu)
add_implementation(nearest tuned-cpu tuned/cpu.cpp IN kmbench_registry)
add_implementation(nearest tuned-cuda tuned/cuda.cpp CUDA IN kmbench_registry)

add_subdirectory(peers)
