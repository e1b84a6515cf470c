//! A game that reads lines and prints lines.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::Game;
use crate::interrupt;
use crate::output::Output;

/// Beyond this many waiting orders, input stays in its pipe and the writer blocks.
const MOST_WAITING: usize = 16_384;
/// Lines taken between two looks at the game.
const BATCH: usize = 256;
/// Longer than any message.
const LONGEST_LINE: usize = 1 << 16;

type Line = Result<String, &'static str>;

/// `None` at the end of the input.
fn read_line(input: &mut impl BufRead) -> Option<Line> {
    let mut line = Vec::new();
    let len = input.take(LONGEST_LINE as u64).read_until(b'\n', &mut line).ok().filter(|&len| len > 0)?;
    if line.pop_if(|last| *last == b'\n').is_none() && len == LONGEST_LINE {
        input.skip_until(b'\n').ok()?;
        return Some(Err("the line is too long"));
    }
    line.pop_if(|last| *last == b'\r');
    Some(String::from_utf8(line).map_err(|_| "the line is not UTF-8"))
}

/// Standard input cannot be polled on every platform, so a thread blocks on it.
pub fn read_lines(waker: Waker) -> Receiver<Line> {
    let (sender, receiver) = mpsc::sync_channel(BATCH);
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while read_line(&mut stdin).is_some_and(|line| sender.send(line).is_ok()) {
            waker.wake_by_ref();
        }
    });
    receiver
}

pub fn play(game: &mut impl Game, output: Output) -> Result<()> {
    let lines = read_lines(game.waker());
    loop {
        let mut taken = 0;
        for line in lines.try_iter().take(BATCH.min(MOST_WAITING - game.mailbox().backlog.len())) {
            taken += 1;
            match line {
                Ok(line) => game.order_line(&line)?,
                Err(message) => game.mailbox().report_error(message),
            }
        }
        if interrupt::is_requested() {
            game.quit()?;
        }
        for report in game.step()?.iter().filter(|report| output.json || report.is_notable()) {
            output.print(report)?;
        }
        if game.mailbox().ending.is_some() {
            return Ok(());
        }
        if taken == 0 {
            game.wait(Duration::from_secs(1));
        }
    }
}
