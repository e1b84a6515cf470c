# mesh::static, as cargo builds it. Cargo runs in every build, and knows whether there is work to do.

find_program(MESH_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" REQUIRED
    NO_CMAKE_FIND_ROOT_PATH)

set(features panic-handler)
if(MESH_MIXED_PHASE)
    string(APPEND features ,mixed-phase)
endif()
set(flags ${MESH_CARGO_FLAGS})
if(MESH_RUST_TARGET)
    list(APPEND flags --target ${MESH_RUST_TARGET})
elseif(CMAKE_CROSSCOMPILING)
    message(FATAL_ERROR "Set MESH_RUST_TARGET to Rust's name for this platform")
endif()
if(CMAKE_BUILD_TYPE STREQUAL "MinSizeRel")
    list(APPEND flags --config "profile.engine.opt-level='z'")
endif()

# On Windows, `mesh.lib` is the shared library's import library.
if(MSVC)
    set(built mesh_ffi.lib)
    set(mesh_archive_name mesh_static.lib)
else()
    set(built libmesh_ffi.a)
    set(mesh_archive_name libmesh.a)
endif()
set(mesh_archive "${PROJECT_BINARY_DIR}/${mesh_archive_name}")

add_custom_target(mesh_cargo ALL
    COMMAND "${MESH_CARGO}" rustc --locked --lib --profile engine --crate-type staticlib
        --features "${features}" --target-dir "${MESH_CARGO_TARGET_DIR}" ${flags}
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
        "${MESH_CARGO_TARGET_DIR}/${MESH_RUST_TARGET}/engine/${built}" "${mesh_archive}"
    BYPRODUCTS "${mesh_archive}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    USES_TERMINAL VERBATIM)

add_library(mesh::static STATIC IMPORTED GLOBAL)
add_dependencies(mesh::static mesh_cargo)
set_target_properties(mesh::static PROPERTIES
    IMPORTED_LOCATION "${mesh_archive}"
    INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include")
