# Object libraries, because a static archive would drop the implementations' self-registering objects.
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0 libhwy-contrib)

# The contract and the tuned code.
add_library(kmbench_core OBJECT registry.cpp contract.cpp support/cpu_device.cpp support/host_ceilings.cpp)
target_link_libraries(kmbench_core PUBLIC kmbench_threads PkgConfig::highway)
set_target_properties(kmbench_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Otherwise a change elsewhere in the program shifts the hot loops across cache lines, and their time by up to 15%.
target_compile_options(kmbench_core PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-falign-functions=64>)

# The reference and the papers' designs.
add_library(kmbench_ports OBJECT)
target_link_libraries(kmbench_ports PUBLIC kmbench_options PkgConfig::highway)

if(missing_CUDA)
  target_sources(kmbench_core PRIVATE support/no_cuda.cpp)
  target_sources(kmbench_ports PRIVATE reference/no_gpu.cpp)
  file(CONFIGURE OUTPUT no_cuda_reason.hpp CONTENT [[#define KMBENCH_NO_CUDA "@missing_CUDA@"]] @ONLY)
  set_property(SOURCE support/no_cuda.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
else()
  target_sources(kmbench_core PRIVATE support/cuda.cpp support/gpu_ceilings.cu)
  target_sources(kmbench_ports PRIVATE reference/assign_gpu.cu)
  architectures_without(machine_code -virtual)
  architectures_without(ptx -real)
  set_property(SOURCE support/cuda.cpp PROPERTY COMPILE_DEFINITIONS KMBENCH_MACHINE_CODE=${machine_code} KMBENCH_PTX=${ptx})
  if(cuda_without_card)
    # sm_75's PTX lacks the tensor-core instruction that this file uses.
    set_property(SOURCE tuned/cuda/tensor.cu PROPERTY COMPILE_OPTIONS --generate-code=arch=compute_80,code=compute_80)
  endif()
endif()

if(KMBENCH_OPENGL)
  find_package(OpenGL QUIET COMPONENTS OpenGL EGL)
endif()
add_worker_library(kmbench_gl kmbench-gl "${OpenGL_EGL_FOUND}"
                   "built without OpenGL, so install libegl-dev, libopengl-dev and libgl-dev and run `make`")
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
                   "built without MPI, so install libopenmpi-dev, openmpi-bin and liblz4-dev and run `make`")
if(TARGET kmbench_mpi)
  target_sources(kmbench_mpi PRIVATE support/mpi.cpp)
  target_link_libraries(kmbench_mpi PUBLIC MPI::MPI_CXX PkgConfig::lz4)
  if(NOT missing_CUDA)
    target_sources(kmbench_mpi PRIVATE fakhi/gpu_team_leader.cu)
  endif()
endif()

file(GLOB tuned_cpu CONFIGURE_DEPENDS tuned/cpu/*.cpp)
file(GLOB tuned_cuda CONFIGURE_DEPENDS tuned/cuda/*.cpp tuned/cuda/*.cu)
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
add_implementation(kmeans tuned-cpu ${tuned_cpu} IN kmbench_core)
add_implementation(kmeans tuned-cpu-avx2 tuned/avx2.cpp)
add_implementation(kmeans tuned-cuda ${tuned_cuda} IN kmbench_core)
add_implementation(kmeans tuned-mpi ${tuned_mpi} IN kmbench_mpi SPARE_RANKS 0)

add_implementation(nearest reference reference/nearest.cpp)
add_implementation(nearest serial mohammadi/serial.cpp)
add_implementation(nearest threads mohammadi/threads.cpp)
add_implementation(nearest cuda-global mohammadi/cuda_global.cu)
add_implementation(nearest cuda-tiled mohammadi/cuda_tiled.cu)
add_implementation(nearest tuned-cpu tuned/nearest/cpu.cpp tuned/nearest/cpu_order.cpp tuned/nearest/cpu_search.cpp
                   IN kmbench_core)
add_implementation(nearest tuned-cuda tuned/nearest/cuda.cpp tuned/nearest/cuda_order.cu tuned/nearest/cuda_search.cu
                   IN kmbench_core)

add_subdirectory(peers)
