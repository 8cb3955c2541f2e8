//! Programs in C and Fortran, built against the installed libraries and run under mpirun.

mod applications;
mod drop_in;
mod elpa;
mod limited;
mod native;
mod others;
mod package;
mod process;
mod programs;
