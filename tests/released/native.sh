# shellcheck shell=bash
# 0.1's C and C++ programs on today's libraries. `.ci/released` runs it, after building the Rust examples.
#
#   native.sh RELEASE OUT
#
# With today's headers they stand for an engine that is rebuilt. With 0.1's they stand for one that only swaps
# the library, and so still passes 0.1's structs.
set -euo pipefail

readonly RELEASE=$1/mesh-ffi OUT=$2
readonly NATIVE=$RELEASE/tests/native LIBRARY=$CARGO_TARGET_DIR/ffi/library
# The sanitizer sees the library's memcpy, should that run past the end of a shorter struct.
readonly CHECKED=-fsanitize=address

fail() { echo "FAILED: $*" >&2 && exit 1; }

# `build SOURCE FOLDER [OPTION...]`
build() {
    cmake -S "$1" -B "$2" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF "${@:3}" >/dev/null
    cmake --build "$2"
}

# The folder and the options are those of `.ci/ffi`, so whichever runs second has nothing to build.
install_libraries() {
    build mesh-ffi "$LIBRARY" -DCMAKE_INSTALL_LIBDIR=lib -DMESH_CARGO_TARGET_DIR="$CARGO_TARGET_DIR"
    rm -rf "$OUT"
    for headers in today first; do cmake --install "$LIBRARY" --prefix "$OUT/$headers" >/dev/null; done
    cp "$RELEASE"/include/* "$OUT/first/include"
}

symbols() {
    local missing
    missing=$(comm -23 <(grep -Po '^(MeshStatus |const char \*|void )\Kmesh_\w+' "$RELEASE/include/mesh.h" | sort) \
        <(nm -D --defined-only -j "$OUT/today/lib/libmesh.so" | sort))
    [[ -z $missing ]] || fail "the shared library no longer exports $missing"
    [[ -e $OUT/today/lib/libmesh.so.0 ]] || fail "engines that were linked with 0.1 look for libmesh.so.0"
}

examples() {
    build "$RELEASE/examples" "$OUT/$1/examples" -DCMAKE_PREFIX_PATH="$OUT/$1" -DCMAKE_REQUIRE_FIND_PACKAGE_mesh=ON \
        -DCMAKE_C_FLAGS=$CHECKED -DCMAKE_CXX_FLAGS=$CHECKED
}

# 0.1's own tests make every call with every struct, which the examples do not.
every_call() {
    local prefix=$OUT/first test
    gcc -std=c99 $CHECKED -I "$prefix/include" -o "$OUT/platform" "$NATIVE"/{platform,platform_story,desktop}.c \
        "$prefix/lib/libmesh.a"
    "$OUT/platform" >/dev/null
    gcc -std=c99 -I "$prefix/include" -c -o "$OUT/desktop.o" "$NATIVE/desktop.c"
    for test in session world; do
        g++ -std=c++17 -I "$OUT/today/include" -fsyntax-only "$NATIVE/$test.cpp"
        g++ -std=c++17 $CHECKED -I "$prefix/include" -o "$OUT/$test" "$NATIVE/$test.cpp" "$OUT/desktop.o" \
            "$CARGO_TARGET_DIR/debug/examples/libreleased_servers.so" -L "$prefix/lib" -lmesh
        LD_LIBRARY_PATH=$prefix/lib "$OUT/$test" >/dev/null
    done
}

# A kart of each build races on loopback, after the C example of each has looked in on the lobby.
race() {
    local port headers
    timeout 120 "$OUT/first/examples/karts" ada 2 127.0.0.1:0 >"$OUT/ada.log" &
    ada=$!
    trap 'kill "$ada" 2>/dev/null' EXIT
    until port=$(grep -Pos 'listening on port \K\d+' "$OUT/ada.log"); do
        kill -0 "$ada" 2>/dev/null || fail "the first kart did not start"
        sleep 0.1
    done
    for headers in first today; do
        timeout 60 "$OUT/$headers/examples/join" "127.0.0.1:$port" guest </dev/null >/dev/null ||
            fail "the C example could not join and leave, with the $headers headers"
    done
    timeout 120 "$OUT/today/examples/karts" bob 2 127.0.0.1:0 "127.0.0.1:$port" >"$OUT/bob.log" && wait "$ada" ||
        fail "the race did not finish: $(tail "$OUT"/{ada,bob}.log)"
    trap - EXIT
    diff <(grep '^results: ' "$OUT/ada.log") <(grep '^results: ' "$OUT/bob.log") || fail "the karts disagree"
}

install_libraries
symbols
examples today
examples first
every_call
race
echo "ok 0.1's C and C++ programs, with its headers and with today's"
