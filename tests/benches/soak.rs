//! Thirty days of one session, in virtual time.

fn main() {
    let soaked = mesh_tests::soak::soak(1, 30 * 24);
    println!(
        "30 days, {} datagrams, {} members replaced: no violation, no leak",
        soaked.traffic.datagrams, soaked.replaced
    );
    soaked.rare_paths.named().for_each(|(path, count)| println!("{count:8} {path}"));
}
