//! The integration tests, in one binary so that they link once.

mod across;
mod alerts;
mod annotate;
mod cycles;
mod detect;
mod doubts;
mod examples;
mod explain;
mod files;
mod graph;
mod live;
mod nothing_lost;
mod prometheus;
mod run;
mod scan;
mod trace;
mod verify;
mod watch;
