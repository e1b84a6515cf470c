//! A scenario as text: one line for each setting and each step.

mod read;
#[cfg(test)]
mod tests;
mod words;
mod write;
