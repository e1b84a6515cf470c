# Uses an installed mesh if CMAKE_PREFIX_PATH leads to one, and otherwise builds it from this checkout.
cmake_minimum_required(VERSION 3.21)
project(mesh_examples LANGUAGES C CXX)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)

find_package(mesh CONFIG QUIET)
if(NOT mesh_FOUND)
    option(MESH_UDP "Build mesh::udp, and the example that uses it" ON)
    add_subdirectory(.. mesh)
endif()

add_executable(join join/main.c posix/posix.c)
target_include_directories(join PRIVATE posix)
target_link_libraries(join PRIVATE mesh::static m)

add_executable(karts karts/main.cpp karts/race.cpp posix/posix.c)
target_include_directories(karts PRIVATE posix)
target_link_libraries(karts PRIVATE mesh::shared)

if(TARGET mesh::udp)
    add_executable(circles circles/main.cpp)
    target_link_libraries(circles PRIVATE mesh::udp)
endif()
