# Built with the tests, beside kmbench.
find_package(nlohmann_json REQUIRED)

add_executable(example-lloyd lloyd.cpp)
target_link_libraries(example-lloyd PRIVATE kmbench_options nlohmann_json::nlohmann_json)

if(NOT missing_CUDA)
  add_executable(example-all-pairs all_pairs.cu)
  target_link_libraries(example-all-pairs PRIVATE kmbench_options nlohmann_json::nlohmann_json)
endif()
