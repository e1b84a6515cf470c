# The static libraries, as cargo builds them. Cargo runs in every build, and knows whether there is work to do.

find_program(MESH_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin" REQUIRED
    NO_CMAKE_FIND_ROOT_PATH)
include(cmake/target.cmake)

set(features panic-handler)
if(MESH_MIXED_PHASE)
    string(APPEND features ,mixed-phase)
endif()
if(MESH_IDENTITY)
    string(APPEND features ,identity)
endif()
if(MESH_RECORD)
    string(APPEND features ,record)
endif()
if(MESH_LOG)
    string(APPEND features ,log)
endif()
set(flags ${MESH_CARGO_FLAGS} --target ${mesh_target})
if(CMAKE_BUILD_TYPE STREQUAL "MinSizeRel")
    list(APPEND flags --config "profile.engine.opt-level='z'")
endif()

# What Rust's standard library and the sockets need.
if(WIN32)
    set(mesh_system_libraries ws2_32 iphlpapi bcrypt userenv ntdll advapi32 dbghelp)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(mesh_system_libraries pthread dl m)
else()
    set(mesh_system_libraries m)
endif()

# `mesh_archive(COMMANDS FROM TO)`: the commands that make cargo's archive fit to be linked into an engine.
#
# Cargo adds the compiler's runtime, which on ELF defines `fmod`, `cbrt` and dozens more of libm's names. An engine's own
# calls would bind to those. So all that mesh needs is linked into one object, in which only `mesh_*` is global. Bare metal
# keeps the runtime, because it may have no other `memcpy`.
function(mesh_archive commands from to)
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT mesh_target MATCHES "-none")
        # These flags choose the linker's emulation.
        separate_arguments(machine NATIVE_COMMAND "${CMAKE_C_FLAGS}")
        list(FILTER machine INCLUDE REGEX "^(-m(32|64)$|--target=)")
        if(CMAKE_C_COMPILER_TARGET)
            list(APPEND machine "--target=${CMAKE_C_COMPILER_TARGET}")
        endif()
        set(steps
            COMMAND "${CMAKE_C_COMPILER}" ${machine} -r -nostdlib -u mesh_version -o "${to}.o" "${from}"
            COMMAND "${CMAKE_OBJCOPY}" --wildcard "--keep-global-symbol=mesh_*" --weaken-symbol=rust_eh_personality
                -R .group -R .llvmbc -R .llvmcmd "${to}.o"
            COMMAND "${CMAKE_AR}" rcsD "${to}.new" "${to}.o")
        set(from "${to}.new")
    endif()
    set(${commands} ${steps} COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${from}" "${to}" PARENT_SCOPE)
endfunction()

# Defines `mesh::NAME`, and notes it in `mesh_libraries` and its file in `mesh_NAME_file`.
macro(mesh_library name stem features links)
    if(mesh_target MATCHES "-msvc$")
        # `mesh.lib` is the shared library's import library.
        set(built mesh_ffi.lib)
        set(mesh_${name}_file mesh_${name}.lib)
    else()
        set(built libmesh_ffi.a)
        set(mesh_${name}_file lib${stem}.a)
    endif()
    set(archive "${PROJECT_BINARY_DIR}/${mesh_${name}_file}")
    mesh_archive(finish "${MESH_CARGO_TARGET_DIR}/${mesh_target}/engine/${built}" "${archive}")
    add_custom_target(mesh_cargo_${name} ALL
        COMMAND "${MESH_CARGO}" rustc --locked --lib --profile engine --crate-type staticlib
            --features "${features}" --target-dir "${MESH_CARGO_TARGET_DIR}" ${flags}
        ${finish}
        BYPRODUCTS "${archive}"
        WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
        USES_TERMINAL VERBATIM)
    # Cargo writes each to the same path, so they take turns.
    foreach(earlier IN LISTS mesh_libraries)
        add_dependencies(mesh_cargo_${name} mesh_cargo_${earlier})
    endforeach()
    list(APPEND mesh_libraries ${name})

    add_library(mesh::${name} STATIC IMPORTED GLOBAL)
    add_dependencies(mesh::${name} mesh_cargo_${name})
    set_target_properties(mesh::${name} PROPERTIES
        IMPORTED_LOCATION "${archive}"
        INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include"
        INTERFACE_LINK_LIBRARIES "${links}")
endmacro()

set(mesh_libraries "")
mesh_library(static mesh "${features}" "")
if(MESH_UDP)
    mesh_library(udp mesh_udp "${features},udp" "${mesh_system_libraries}")
endif()
if(MESH_SIM)
    mesh_library(sim mesh_sim "${features},sim" "${mesh_system_libraries}")
endif()
