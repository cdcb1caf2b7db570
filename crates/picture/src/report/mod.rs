//! Reports: each one HTML file, with its pictures inside and no scripts.

mod folders;
mod html;
mod pipelines;

pub use pipelines::{Comparison, Pipeline, Report, Unavailable, verdict};
