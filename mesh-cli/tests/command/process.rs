//! A running `mesh --json`, driven as a script would drive it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

/// This only stops a hang; it measures nothing.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mesh"));
    command.args(args).env_remove("MESH_KEY").env_remove("MESH_PASSWORD").env_remove("MESH_CLIENT_KEY");
    command
}

pub fn json_lines(args: &[&str]) -> Vec<Value> {
    let output = command(args).arg("--json").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Killed when dropped.
pub struct Mesh {
    pub child: Child,
    pub id: Value,
    pub address: String,
    events: Receiver<Value>,
}

impl Mesh {
    /// Starts a member on a free loopback port.
    pub fn start(args: &[&str]) -> Mesh {
        let mut command = command(args);
        command.args(["--json", "--bind", "127.0.0.1:0"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, events) = mpsc::channel();
        thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
                .all(|line| sender.send(line).is_ok())
        });
        let mut mesh = Mesh { child, id: Value::Null, address: String::new(), events };
        let listening = mesh.next("listening");
        (mesh.id, mesh.address) = (listening["id"].clone(), listening["address"].as_str().unwrap().into());
        mesh
    }

    pub fn host(flags: &[&str]) -> Mesh {
        let host = Mesh::start(&[&["host"], flags].concat());
        host.next("joined");
        host
    }

    /// Starts a process that tries to join through this one.
    pub fn joiner(&self, flags: &[&str]) -> Mesh {
        Mesh::start(&[&["join", &self.address], flags].concat())
    }

    /// The same, once it is a member.
    pub fn guest(&self, flags: &[&str]) -> Mesh {
        let guest = self.joiner(flags);
        guest.next("joined");
        guest
    }

    #[track_caller]
    pub fn fails_to_join(mut self, reason: &str) {
        assert_eq!(self.next("join_failed")["reason"], reason);
        assert_eq!(self.exit_code(), Some(1));
    }

    pub fn type_in(&self, line: impl AsRef<[u8]>) {
        self.child.stdin.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// Skips to the next event of a kind.
    #[track_caller]
    pub fn next(&self, kind: &str) -> Value {
        let (start, mut skipped) = (Instant::now(), Vec::new());
        loop {
            match self.events.recv_timeout(PATIENCE.saturating_sub(start.elapsed())) {
                Ok(event) if event["event"] == kind => return event,
                Ok(event) => skipped.push(event.to_string()),
                Err(error) => panic!("no `{kind}` ({error}) after:\n{}", skipped.join("\n")),
            }
        }
    }

    #[track_caller]
    pub fn status_until(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            self.type_in("status");
            let status = self.next("status");
            if holds(&status) {
                return status;
            }
            assert!(start.elapsed() < PATIENCE, "stuck at {status}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "still running");
            thread::sleep(Duration::from_millis(10));
        }
        self.child.wait().unwrap().code()
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
