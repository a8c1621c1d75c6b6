# A project of its own, which uses the installed library.
cmake_minimum_required(VERSION 3.22)
project(cluster LANGUAGES CXX)

find_package(kmbench 0.1 REQUIRED)
add_executable(cluster cluster.cpp)
target_link_libraries(cluster PRIVATE kmbench::kmbench)
