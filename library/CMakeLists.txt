add_library(kmbench_threads STATIC core/threads.cpp)
target_link_libraries(kmbench_threads PUBLIC kmbench_options)

# The starts belong to datasets/, but the library needs them without that folder's dependencies.
add_library(kmbench_start STATIC ../datasets/start.cpp ../datasets/median_cut.cpp)
add_library(kmbench_fit OBJECT fit.cpp fastest.cpp)
target_link_libraries(kmbench_start PUBLIC kmbench_threads)
target_link_libraries(kmbench_fit PUBLIC kmbench_start)
set_target_properties(kmbench_threads kmbench_start kmbench_fit PROPERTIES POSITION_INDEPENDENT_CODE ON)
# A project that fetches this one often sets no build type.
foreach(target kmbench_core kmbench_threads kmbench_start)
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O3>)
endforeach()

# Shared, so that the implementations register themselves, and its users need no CUDA Toolkit, fmt or Highway headers.
add_library(kmbench_library SHARED)
add_library(kmbench::kmbench ALIAS kmbench_library)
target_link_libraries(kmbench_library PRIVATE kmbench_core kmbench_fit)
target_include_directories(kmbench_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kmbench_library INTERFACE cxx_std_20)
set_target_properties(kmbench_library PROPERTIES OUTPUT_NAME kmbench EXPORT_NAME kmbench VERSION ${PROJECT_VERSION}
                                                 SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
