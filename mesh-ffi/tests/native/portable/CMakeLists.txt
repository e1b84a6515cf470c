# The programs that need nothing of an operating system, for .ci/platforms to cross-compile.
cmake_minimum_required(VERSION 3.21)
project(mesh_portable LANGUAGES C)

add_subdirectory(../../.. mesh)

file(READ ../../../../docs/engines.md page)
string(REGEX MATCH "```c\n([^`]|`[^`])*" program "${page}")
string(SUBSTRING "${program}" 5 -1 program)
file(WRITE "${PROJECT_BINARY_DIR}/manual.c" "${program}")
add_executable(manual "${PROJECT_BINARY_DIR}/manual.c")
target_link_libraries(manual PRIVATE mesh::static)

add_executable(platform ../desktop.c ../platform.c ../platform_story.c)
target_link_libraries(platform PRIVATE mesh::shared)
if(WIN32)
    add_custom_command(TARGET platform POST_BUILD COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:mesh::shared> .)
endif()

if(MESH_UDP)
    enable_language(CXX)
    add_executable(circles ../../../examples/circles/main.cpp)
    target_compile_features(circles PRIVATE cxx_std_17)
    target_link_libraries(circles PRIVATE mesh::udp -static)
endif()
