# For `make arm-check`. It needs only the engine, so it builds without the programs too.
add_executable(print-bits EXCLUDE_FROM_ALL print_bits.cpp)
target_link_libraries(print-bits PRIVATE kmbench_engine)
target_compile_options(print-bits PRIVATE -O0)
