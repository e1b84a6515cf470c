# The platform test as firmware. Configure it with `--toolchain cortex-m4.cmake`.
cmake_minimum_required(VERSION 3.21)
project(mesh_board LANGUAGES C)

add_subdirectory(../../.. mesh)

add_executable(platform start.c ../platform.c ../platform_story.c)
set_target_properties(platform PROPERTIES C_STANDARD 99)
target_compile_options(platform PRIVATE -Wall -Wextra -Werror)
target_link_libraries(platform PRIVATE mesh::static gcc)
target_link_options(platform PRIVATE -T "${PROJECT_SOURCE_DIR}/board.ld")
