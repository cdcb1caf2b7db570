//! The command line. Results go to standard output, and everything else to standard error.

mod args;
mod bench;
mod compare;
mod diff;
mod graph;
mod info;
mod print;
mod render;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Draws one scene through interchangeable pipelines, and proves that they give one picture.
///
/// With no command, renders the built-in scene to triptych.png.
///
/// Exit status: 0 done, or the same; 1 a difference; 2 an error.
#[derive(Parser)]
#[command(name = "triptych", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Render a model to image files
    Render(render::Render),
    /// Render with every available pipeline, and check that they agree
    Compare(compare::Compare),
    /// Compare two images
    Diff(diff::Diff),
    /// Time frames and their passes
    Bench(bench::Bench),
    /// Print a frame's render graph: passes, resources, barriers and memory
    Graph(graph::Graph),
    /// List the devices and the pipelines that each offers, or a model's contents
    Info(info::Info),
}

/// How a command that ran to its end came out.
enum Outcome {
    Done,
    Different,
}

/// The `triptych` program.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    print::warnings_to_stderr();
    match run(cli.command) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Different) => ExitCode::from(1),
        Err(error) => {
            print::note(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Option<Command>) -> Result<Outcome> {
    match command {
        Some(Command::Render(command)) => command.run(),
        Some(Command::Compare(command)) => command.run(),
        Some(Command::Diff(command)) => command.run(),
        Some(Command::Bench(command)) => command.run(),
        Some(Command::Graph(command)) => command.run(),
        Some(Command::Info(command)) => command.run(),
        None => render::first_picture(),
    }
}

impl Outcome {
    fn of(is_same: bool) -> Self {
        if is_same { Self::Done } else { Self::Different }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
