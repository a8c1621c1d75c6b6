# A project that cuda.cmake builds to learn whether an nvcc works, where a failure stops nothing.
cmake_minimum_required(VERSION 3.22)
project(trial LANGUAGES CXX CUDA)
include(standard.cmake)
find_package(CUDAToolkit 12 REQUIRED)

add_executable(trial trial.cu)
target_compile_options(trial PRIVATE --expt-relaxed-constexpr)
target_link_libraries(trial PRIVATE CUDA::cudart_static)
set_target_properties(trial PROPERTIES LINKER_LANGUAGE CXX)
