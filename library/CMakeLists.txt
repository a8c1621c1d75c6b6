# The engine. It links to nothing else of this project.
add_library(kmbench_engine OBJECT)
target_link_libraries(kmbench_engine PUBLIC kmbench_options ${highway_target})
kmbench_library_code(kmbench_engine)
# Otherwise a change elsewhere in the program shifts the hot loops across cache lines, and their time by up to 15%.
target_compile_options(kmbench_engine PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-falign-functions=64>)
target_compile_options(kmbench_engine PRIVATE ${hot_code_flags})
# Highway's files cannot share a translation unit, and each would spend a second on these.
target_precompile_headers(kmbench_engine PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled.hpp>)

file(GLOB kernels CONFIGURE_DEPENDS distance/*.cpp kmeans/cpu/*.cpp kmeans/search/cpu.cpp kmeans/sparse/centres.cpp neighbors/cpu_*.cpp)
target_sources(kmbench_engine PRIVATE ${kernels} core/resources.cpp core/scan.cpp core/stop.cpp core/threads.cpp core/trace.cpp)
kmbench_unity(kmbench_engine host core/context.cpp core/contract.cpp core/prepared.cpp core/shards.cpp kmeans/*.cpp
              kmeans/search/s*.cpp fastest.cpp front_door.cpp)
kmbench_unity(kmbench_engine assigners core/sparse_points.cpp kmeans/bounded/*.cpp kmeans/sparse/passes.cpp kmeans/sparse/start.cpp)
kmbench_unity(kmbench_engine neighbours neighbors/inner_product.cpp neighbors/n*.cpp neighbors/product_kernels.cpp
              neighbors/radius.cpp neighbors/search.cpp)

if(missing_CUDA)
  target_sources(kmbench_engine PRIVATE core/no_cuda.cpp)
  file(CONFIGURE OUTPUT no_cuda_reason.hpp CONTENT [[#define KMBENCH_NO_CUDA "@missing_CUDA@"]] @ONLY)
  set_property(SOURCE core/no_cuda.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS core/cuda/*.cu distance/cuda/*.cu kmeans/*/*.cu neighbors/*.cu)
target_sources(kmbench_engine PRIVATE ${kernels})
kmbench_unity(kmbench_engine cuda core/cuda/*.cpp kmeans/cuda/*.cpp kmeans/stack/*.cpp neighbors/cuda.cpp)
architectures_without(machine_code -virtual)
architectures_without(ptx -real)
file(CONFIGURE OUTPUT architectures.hpp @ONLY CONTENT [[
#define KMBENCH_MACHINE_CODE @machine_code@
#define KMBENCH_PTX @ptx@
]])
target_include_directories(kmbench_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# wgmma exists only in code that is built for exactly that card.
set_property(SOURCE distance/cuda/int8_wgmma.cu PROPERTY COMPILE_OPTIONS --generate-code=arch=compute_90a,code=sm_90a)
if(cuda_without_card)
  # sm_75's PTX lacks the tensor-core instruction that this file uses.
  set_property(SOURCE kmeans/cuda/tensor.cu PROPERTY COMPILE_OPTIONS --generate-code=arch=compute_80,code=compute_80)
endif()
