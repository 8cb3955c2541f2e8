//! Programs in C and Fortran, built against the installed libraries and run under mpirun.

mod drop_in;
mod limited;
mod native;
mod others;
mod package;
mod process;
mod programs;
