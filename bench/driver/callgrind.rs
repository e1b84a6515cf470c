//! Counts instructions with callgrind, and reads its profiles.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;

const MEASURED: &str = "mesh_harness::meter::measured";

/// Runs `program`, and leaves the profile of its one call to [`MEASURED`] in [`dump`]`(profile)`.
/// Toggling collection instead would count the calls, and so the allocations, of the whole run.
pub fn command(program: &Path, profile: &Path) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--quiet", "--compress-strings=no"]);
    valgrind.args([format!("--zero-before={MEASURED}"), format!("--dump-after={MEASURED}")]);
    valgrind.arg(format!("--callgrind-out-file={}", profile.display())).arg(program);
    valgrind
}

pub fn dump(profile: &Path) -> PathBuf {
    profile.with_added_extension("1")
}

#[derive(Clone, Copy, Default)]
struct Function {
    own: u64,
    in_callees: u64,
    calls: u64,
}

/// Where instructions went.
#[derive(Default)]
pub struct Profile {
    /// Inlined code counts towards the function that it ended up in,
    functions: BTreeMap<String, Function>,
    /// and towards the file that it was written in.
    files: BTreeMap<String, u64>,
}

impl Profile {
    /// The format is that of the chapter "Callgrind Format Specification" in valgrind's manual.
    pub fn read(path: &Path) -> Result<Profile> {
        let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let mut profile = Profile::default();
        let (mut file, mut function, mut callee, mut is_call) = ("", "", "", false);
        for line in text.lines() {
            match line.split_once('=') {
                Some(("fl" | "fi" | "fe", name)) => file = name,
                Some(("fn", name)) => function = name,
                Some(("cfn", name)) => callee = name,
                Some(("calls", rest)) => {
                    profile.function(callee).calls +=
                        rest.split(' ').next().unwrap_or(rest).parse::<u64>()?;
                    is_call = true;
                }
                None if line.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '*')) => {
                    let cost: u64 = line.split(' ').nth(1).unwrap_or("0").parse()?;
                    if std::mem::take(&mut is_call) {
                        profile.function(function).in_callees += cost;
                    } else {
                        profile.function(function).own += cost;
                        *profile.files.entry(short_path(file).to_owned()).or_default() += cost;
                    }
                }
                _ => {}
            }
        }
        let stated = text.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
        match profile.instructions() {
            0 => Err(format!("{} counts nothing", path.display()).into()),
            sum if Some(sum) != stated => Err(format!("{} does not add up", path.display()).into()),
            _ => Ok(profile),
        }
    }

    fn function(&mut self, name: &str) -> &mut Function {
        self.functions.entry(name.to_owned()).or_default()
    }

    pub fn instructions(&self) -> u64 {
        self.files.values().sum()
    }

    pub fn allocations(&self) -> u64 {
        let allocators = ["malloc", "calloc", "realloc", "posix_memalign"];
        allocators.iter().filter_map(|&name| self.functions.get(name)).map(|it| it.calls).sum()
    }

    /// Lists the costliest functions and files, for each of `units` messages, frames or polls.
    pub fn print(&self, units: f64) {
        let (each, least) = (|count: u64| count as f64 / units, self.instructions() / 300);
        // Those with no instructions of their own are the callers of `MEASURED`.
        let mut functions: Vec<_> = self.functions.iter().filter(|(_, it)| it.own > 0).collect();
        functions.sort_by_key(|(_, it)| std::cmp::Reverse(it.own + it.in_callees));
        println!("\ninclusive       own     calls  function");
        for (name, it) in functions.into_iter().take_while(|(_, it)| it.own + it.in_callees > least) {
            let (name, inclusive) = (name.replace("mesh_proto::", ""), each(it.own + it.in_callees));
            println!("{inclusive:9.0} {:9.0} {:9.2}  {name}", each(it.own), each(it.calls));
        }
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|&(_, &cost)| std::cmp::Reverse(cost));
        println!("\n      own  file");
        for (name, &cost) in files.into_iter().take_while(|&(_, &cost)| cost > least) {
            println!("{:9.0}  {name}", each(cost));
        }
    }
}

/// From the crate's folder on.
fn short_path(path: &str) -> &str {
    let folder = path.rfind("/src/").and_then(|src| path[..src].rfind('/'));
    folder.map_or(path, |slash| &path[slash + 1..])
}
