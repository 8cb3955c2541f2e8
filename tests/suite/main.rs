//! Tests across crates and ranks. They are one program, so that they are linked once.

mod algorithms;
mod bad_input;
mod conversions;
mod devices;
mod eigensolver;
mod files;
mod general;
mod guarantees;
mod hard_cases;
mod matrices;
mod operations;
mod parts;
mod real_inputs;
mod redistribution;
mod reference;
mod resources;
mod support;
mod toolbox;
