//! `libdlaf_scalapack.so`: ScaLAPACK's own symbols.
//!
//! A call that is large enough, and plainly legal on all its ranks, is served. Any other goes on to
//! ScaLAPACK with its arrays untouched, so that ScaLAPACK remains the judge of everything unusual.
#![allow(unsafe_code)]

mod arguments;
mod forward;
mod reader;
mod redistribution;
mod routines;
mod serve;
mod settings;
mod table;
mod workspace;
