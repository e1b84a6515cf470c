//! Builds the harness, and has it run jobs.

use std::cell::RefCell;
use std::collections::HashSet;
use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::callgrind::Profile;
use crate::figures::Figures;
use crate::job::{Job, Scene};
use crate::{Result, callgrind, output, root};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// The flags and the profile that the manual recommends.
    Recommended,
    /// `cargo build --release`, and no flags.
    Default,
}

/// Who is built in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    MeshAlone,
    WithPeers,
    /// The peers, and GameNetworkingSockets.
    WithGns,
}

pub struct Harness {
    program: PathBuf,
    /// For tapes and profiles.
    scratch: PathBuf,
    /// A tape from an earlier run is of another core, so each is recorded afresh.
    recorded: RefCell<HashSet<Scene>>,
}

impl Harness {
    pub fn build(build: Build, field: Field) -> Result<Harness> {
        let (source, target) = (root().join("bench/harness"), root().join("bench/harness/target"));
        let profile = if build == Build::Recommended { "recommended" } else { "release" };
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(source).args(["build", "--profile", profile, "--target-dir"]).arg(&target);
        // Flags from the environment would replace those in `.cargo/config.toml`, and an empty list does.
        cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS").env("CARGO_INCREMENTAL", "0");
        if build == Build::Default {
            cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
        }
        match field {
            Field::MeshAlone => {}
            Field::WithPeers => _ = cargo.args(["--features", "peers"]),
            Field::WithGns => _ = cargo.args(["--features", "gns"]),
        }
        output(&mut cargo)?;
        let scratch = target.join(profile).join("runs");
        fs::create_dir_all(&scratch)?;
        let program = target.join(profile).join(format!("mesh-harness{EXE_SUFFIX}"));
        Ok(Harness { program, scratch, recorded: RefCell::default() })
    }

    /// That of the system's ENet, which a build with peers links.
    pub fn enet_version(&self) -> Result<String> {
        Ok(output(Command::new(&self.program).arg("enet-version"))?.trim().to_owned())
    }

    fn tape(&self, scene: Scene) -> Result<PathBuf> {
        let size = [scene.members.to_string(), scene.entities.to_string()];
        let tape = self.scratch.join(format!("{}.tape", size.join("-")));
        if self.recorded.borrow_mut().insert(scene) {
            output(Command::new(&self.program).arg("record").args(size).arg(&tape))?;
        }
        Ok(tape)
    }

    fn run(&self, mut command: Command, job: Job, repeats: Option<u32>) -> Result<Figures> {
        command.args(job.words()).args(job.scene().map(|scene| self.tape(scene)).transpose()?);
        Figures::parse(output(command.args(repeats.map(|repeats| repeats.to_string())))?.lines())
    }

    fn profile_path(&self, job: Job) -> PathBuf {
        let scene = job.scene().map(|scene| format!("-{}-{}", scene.members, scene.entities));
        self.scratch.join(format!("{}{}.callgrind", job.words().join("-"), scene.unwrap_or_default()))
    }

    /// The figures that do not depend on how fast the machine is. Those of CPU are for each message,
    /// frame or poll.
    pub fn count(&self, job: Job) -> Result<Figures> {
        if job.repeats().is_none() {
            return self.run(Command::new(&self.program), job, None);
        }
        let profile = self.profile_path(job);
        // If this run leaves no profile, an earlier one must not stand in for it.
        fs::write(callgrind::dump(&profile), "")?;
        let mut figures = self.run(callgrind::command(&self.program, &profile), job, Some(1))?;
        let (totals, units) = (Profile::read(&callgrind::dump(&profile))?, figures["units"]);
        figures.0.retain(|name, _| name != "nanoseconds");
        figures.0.insert("instructions".into(), totals.instructions() as f64 / units);
        figures.0.insert("allocations".into(), totals.allocations() as f64 / units);
        Ok(figures)
    }

    /// Nanoseconds of this thread's CPU time for each unit of a job that measures CPU.
    pub fn time(&self, job: Job) -> Result<f64> {
        Ok(self.run(Command::new(&self.program), job, job.repeats())?["nanoseconds"])
    }

    /// Every figure of a job.
    pub fn measure(&self, job: Job) -> Result<Figures> {
        let mut figures = self.count(job)?;
        if job.repeats().is_some() {
            figures.0.insert("nanoseconds".into(), self.time(job)?);
        }
        Ok(figures)
    }

    /// Prints where a job's instructions go.
    pub fn profile(&self, job: Job) -> Result<()> {
        job.repeats().ok_or("that row measures no instructions")?;
        let (figures, path) = (self.count(job)?, callgrind::dump(&self.profile_path(job)));
        println!("{figures}");
        Profile::read(&path)?.print(figures["units"]);
        println!("\nLine by line: callgrind_annotate {}", path.display());
        Ok(())
    }
}
