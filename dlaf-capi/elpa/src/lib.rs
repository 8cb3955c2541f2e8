//! `libdlaf_elpa.so`: ELPA's C interface, under the names of its releases from 2017 to 2026.
//!
//! A handle is of no use to ELPA itself, so every function that takes one is defined here, and none is forwarded.
#![allow(unsafe_code)]

mod codes;
mod handle;
mod management;
mod operations;
mod options;
mod setup;
mod table;
