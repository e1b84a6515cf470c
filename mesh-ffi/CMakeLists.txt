# Builds `mesh::static` with cargo, and links `mesh::shared` from it.
cmake_minimum_required(VERSION 3.21)

file(STRINGS ../Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(mesh VERSION ${version} DESCRIPTION "Peer-to-peer game sessions" LANGUAGES C)

get_property(can_share GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)
option(MESH_SHARED "Build the shared library too" ${can_share})
option(MESH_MIXED_PHASE "Let world clients send updates straight to each other; see the manual first" OFF)
option(MESH_INSTALL "Install the libraries, the headers and the package files" ${PROJECT_IS_TOP_LEVEL})
set(MESH_RUST_TARGET "" CACHE STRING "Rust's name for the platform, when cross-compiling")
set(MESH_CARGO_FLAGS "" CACHE STRING "Further arguments for cargo, as a list")
set(MESH_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

include(cmake/static.cmake)
if(MESH_SHARED)
    include(cmake/shared.cmake)
endif()
if(MESH_INSTALL)
    include(cmake/install.cmake)
endif()
