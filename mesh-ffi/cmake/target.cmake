# Sets `mesh_target` to Rust's name for the platform that the C compiler builds for. That need not be the one that cargo
# runs on even when CMake is not cross-compiling, as with `-m32`, `-A Win32` or MinGW beside a Rust for MSVC.

include(CheckCSourceCompiles)

# `mesh_first_of(RESULT CONDITION NAME ...)`: the first name whose condition holds in the preprocessor.
function(mesh_first_of result)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    set(${result} "" PARENT_SCOPE)
    while(ARGN)
        list(POP_FRONT ARGN condition name)
        string(MAKE_C_IDENTIFIER "MESH_IS_${name}" holds)
        check_c_source_compiles("#if !(${condition})\n#error\n#endif\nint unused;" ${holds})
        if(${holds})
            set(${result} ${name} PARENT_SCOPE)
            break()
        endif()
    endwhile()
endfunction()

set(mesh_target "${MESH_RUST_TARGET}")
list(LENGTH CMAKE_OSX_ARCHITECTURES architectures)
if(NOT mesh_target AND architectures LESS 2)
    mesh_first_of(processor
        "(__x86_64__ && !__ILP32__) || _M_X64" x86_64
        "__i386__ || _M_IX86" i686
        "__AARCH64EL__ || _M_ARM64" aarch64
        "__s390x__" s390x)
    if(MSVC OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
        set(system pc-windows-msvc)
    elseif(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
        set(system pc-windows-gnu)
    elseif(CMAKE_SYSTEM_NAME STREQUAL "Darwin")
        set(system apple-darwin)
    elseif(CMAKE_SYSTEM_NAME STREQUAL "Android")
        set(system linux-android)
    elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        mesh_first_of(system "__has_include(<gnu/libc-version.h>)" unknown-linux-gnu 1 unknown-linux-musl)
    else()
        set(system "")
    endif()
    if(processor AND system)
        set(mesh_target ${processor}-${system})
    elseif(NOT CMAKE_CROSSCOMPILING)
        execute_process(COMMAND "${MESH_CARGO}" -vV OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
        string(REGEX REPLACE ".*host: ([^\n]+).*" "\\1" mesh_target "${about}")
    endif()
endif()
if(NOT mesh_target)
    message(FATAL_ERROR "Set MESH_RUST_TARGET to Rust's name for this platform, and build for one processor at a time")
endif()
message(STATUS "mesh: building for ${mesh_target}")
