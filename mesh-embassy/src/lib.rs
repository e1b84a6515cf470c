//! Runs `mesh` on a microcontroller, over embassy-net.

#![no_std]
