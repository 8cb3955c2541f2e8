//! From the arguments of each routine to its job.
//!
//! Each function requires at least what ScaLAPACK does, unless the routine has a work array. ScaLAPACK then
//! checks the arguments itself, in a workspace query. A job runs only after a legal verdict, and may then
//! write to the routine's outputs.

pub mod definite;
pub mod general;
pub mod products;
pub mod spectra;
