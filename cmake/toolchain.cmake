# Compilers and their flags. Every target links `kmbench_options`.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

# The contract rounds after every operation, so neither compiler may fuse a multiplication and an addition unasked.
set(cxx_flags -ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
set(cuda_flags --fmad=false --expt-relaxed-constexpr -lineinfo -Xptxas=-v
               -Xcompiler=-ffp-contract=off,-Wall,-Wextra,-Wno-missing-field-initializers)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # NEON is always there, and the definition turns off Highway's choice at run time. That choice gives every vector
  # function a target attribute, with which GCC cannot inline a vector's constructor into std::array's.
  list(APPEND cxx_flags -DTOOLCHAIN_MISS_SYS_AUXV_H -Wno-psabi)
endif()
if(KMBENCH_WERROR)
  list(APPEND cxx_flags -Werror)
  list(APPEND cuda_flags --Werror=all-warnings -Xcompiler=-Werror)
endif()
if(KMBENCH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND cxx_flags ${sanitizers} -D_GLIBCXX_ASSERTIONS)
  # For the engine and the reference, whose tests take many minutes if they are unoptimised as well.
  set(hot_code_flags -O1)
endif()

add_library(kmbench_options INTERFACE)
target_include_directories(kmbench_options INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_options(kmbench_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>"
                                                 "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
if(KMBENCH_SANITIZE)
  # Checking every pointer takes a third of the time, and AddressSanitizer finds a wild one when it is used. The readers,
  # which make pointers from a file's bytes, keep these checks.
  set(reader "$<STREQUAL:$<TARGET_PROPERTY:NAME>,kmbench_datasets>")
  target_compile_options(kmbench_options INTERFACE
                         "$<$<NOT:${reader}>:-fno-sanitize=null,vptr,alignment,pointer-overflow>")
endif()
target_link_options(kmbench_options INTERFACE ${sanitizers})
target_link_libraries(kmbench_options INTERFACE ${fmt_target} OpenMP::OpenMP_CXX)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # The sources include fmt/core.h, which is much the lighter header in older releases, and here would lack fmt::format.
  target_compile_definitions(kmbench_options INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

# For objects that go into libkmbench, which exports only what its headers mark.
function(kmbench_library_code target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                             CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # A project that fetches this one often sets no build type.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3>)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
list(FILTER cxx_flags EXCLUDE REGEX "^-W")
list(JOIN cxx_flags " " recorded_flags)
string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${recorded_flags}" recorded_flags)
set(recorded_compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(NOT missing_CUDA)
  string(APPEND recorded_compiler ", nvcc ${CMAKE_CUDA_COMPILER_VERSION}")
  list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
  string(APPEND recorded_flags ", nvcc --fmad=false sm ${architectures}")
endif()
