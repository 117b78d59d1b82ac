//! The integration tests, in one binary so that they link once.

mod graph;
mod run;
mod trace;
mod verify;
