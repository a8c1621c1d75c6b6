# A project of its own, which uses the installed library.
cmake_minimum_required(VERSION 3.22)
project(cluster LANGUAGES CXX)

find_package(kmbench 0.3 REQUIRED)
foreach(example cluster reuse)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE kmbench::kmbench)
endforeach()
