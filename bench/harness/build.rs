//! Has the linker send GameNetworkingSockets' calls to `src/contestants/gns/platform.rs`.

const WRAPPED: [&str; 8] =
    ["Plat_USTime", "bind", "epoll_ctl", "epoll_wait", "recvmsg", "send", "sendmsg", "sendto"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "gns") {
        for function in WRAPPED {
            println!("cargo::rustc-link-arg=-Wl,--wrap={function}");
        }
    }
}
