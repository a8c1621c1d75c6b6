# Object libraries, because a static archive would drop the implementations' self-registering objects.
pkg_check_modules(highway REQUIRED IMPORTED_TARGET GLOBAL libhwy libhwy-contrib)

# The contract and the tuned code.
add_library(kmbench_core OBJECT registry.cpp contract.cpp support/cpu_device.cpp)
target_link_libraries(kmbench_core PUBLIC kmbench_options PkgConfig::highway)
set_target_properties(kmbench_core PROPERTIES POSITION_INDEPENDENT_CODE ON)

# The reference and the papers' designs.
add_library(kmbench_ports OBJECT)
target_link_libraries(kmbench_ports PUBLIC kmbench_options)

if(missing_CUDA)
  target_sources(kmbench_core PRIVATE support/no_cuda.cpp)
  target_sources(kmbench_ports PRIVATE reference/no_gpu.cpp)
  set_source_files_properties(support/no_cuda.cpp PROPERTIES COMPILE_DEFINITIONS "KMBENCH_NO_CUDA=\"${missing_CUDA}\"")
else()
  target_sources(kmbench_core PRIVATE support/cuda.cpp)
  target_sources(kmbench_ports PRIVATE reference/assign_gpu.cu)
  set_source_files_properties(support/cuda.cpp PROPERTIES COMPILE_DEFINITIONS KMBENCH_OLDEST_SM=${oldest_sm})
endif()

file(GLOB tuned_cpu CONFIGURE_DEPENDS tuned/cpu/*.cpp)
file(GLOB tuned_cuda CONFIGURE_DEPENDS tuned/cuda/*.cpp tuned/cuda/*.cu)

add_implementation(kmeans reference reference/kmeans.cpp)
add_implementation(kmeans serial polotsk/serial.cpp)
add_implementation(kmeans serial-onepass polotsk/serial_onepass.cpp polotsk/one_pass.cpp)
add_implementation(kmeans threads polotsk/threads.cpp)
add_implementation(kmeans cuda-block polotsk/cuda_block.cu)
add_implementation(kmeans tuned-cpu ${tuned_cpu} IN kmbench_core)
add_implementation(kmeans tuned-cuda ${tuned_cuda} IN kmbench_core)

add_implementation(nearest reference reference/nearest.cpp)

add_subdirectory(peers)
