// An engine that has Xlib's macros in force, and calls libm beside the static library.

#include <X11/Xlib.h>

#include <cmath>
#include <mesh.hpp>

#include "check.h"

int main() {
    const Status xlibs = Success;
    const mesh::CallStatus ours = mesh::Session::memory();
    CHECK(ours && xlibs == 0);

    const volatile double eight = 8;
    CHECK(std::fmod(eight, 3.0) == 2 && std::cbrt(eight) == 2 && std::fma(eight, 2.0, 1.0) == 17);
}
