# A project of someone else's, built against the installed probe. The tests copy it out, with the manual's example.
cmake_minimum_required(VERSION 3.21)
project(outside CXX)
find_package(ludus-probe 0.1 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE ludus::probe)
add_executable(self_capture self_capture.cpp)
target_link_libraries(self_capture PRIVATE ludus::probe_export)
