//! The command line. Results go to standard output, and everything else to standard error.

mod args;
mod bench;
mod check_spirv;
mod compare;
mod completions;
mod diff;
mod frames;
mod graph;
mod help;
mod info;
mod inputs;
mod outcome;
mod outputs;
mod passes;
mod pattern;
mod print;
mod progress;
mod render;
mod saver;
mod signals;
mod values;
mod view;
mod warnings;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use outcome::Outcome;

use crate::flags::name_flags;
use crate::limit_threads;

/// A Vulkan renderer that draws one scene through six pipelines, and checks that they agree.
///
/// With no command, opens the viewer.
///
/// Exit status: 0 done, or the same; 1 a difference, a finding, or a warning under --strict; 2 an error.
#[derive(Parser)]
#[command(name = "triptych", version, max_term_width = 100)]
#[command(override_usage = "triptych [OPTIONS] [MODEL]\n       triptych <COMMAND>")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: view::View,
    /// The maximum number of worker threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..),
        allow_negative_numbers = true)]
    threads: Option<u32>,
    /// Exit with status 1 if there is any warning
    #[arg(long, global = true)]
    strict: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Open a model in the viewer; the same as giving no command
    View(view::View),
    /// Render models to image files, headless, as stills or frame sequences
    Render(render::Render),
    /// Render with every available pipeline, and check that they agree
    Compare(compare::Compare),
    /// Compare two images, or two folders of them
    Diff(diff::Diff),
    /// Time frames and their render passes
    Bench(bench::Bench),
    /// Print a frame's render graph: passes, resources, barriers and memory
    Graph(graph::Graph),
    /// List the devices and the pipelines that each supports, or a model's contents
    Info(info::Info),
    /// Audit SPIR-V from any compiler for undeclared non-uniform descriptor indexing
    CheckSpirv(check_spirv::CheckSpirv),
    /// Print a shell completion script
    Completions(completions::Completions),
}

/// Runs the `triptych` program, whose name is the first of `args`. Returns its exit status.
pub fn main(args: Vec<OsString>) -> u8 {
    let cli = parse(args).unwrap_or_else(|error| error.exit());
    warnings::install_logger();
    let capped = cli
        .threads
        .and_then(|threads| NonZeroUsize::new(threads as usize))
        .map_or(Ok(()), limit_threads)
        .context("--threads");
    match capped.and_then(|()| run(cli.command.unwrap_or(Command::View(cli.view)))) {
        Ok(Outcome::Done) if cli.strict && warnings::any() => 1,
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Different) => 1,
        Ok(Outcome::Interrupted) => signals::INTERRUPTED,
        Err(error) => {
            print::note(format_args!("error: {}", name_flags(error)));
            2
        }
    }
}

/// Parses the command line. An argument before a subcommand would go to the viewer and be silently
/// dropped, so it is refused.
fn parse(args: Vec<OsString>) -> Result<Cli, clap::Error> {
    let mut program = help::group_flags(Cli::command());
    let matches = program.try_get_matches_from_mut(args)?;
    let is_misplaced = |arg: &&clap::Arg| {
        !arg.is_global_set()
            && matches.ids().any(|id| id == arg.get_id())
            && matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let misplaced = program.get_arguments().find(is_misplaced).map(ToString::to_string);
    if let (Some(command), Some(arg)) = (matches.subcommand_name(), misplaced) {
        let message = format!("'{arg}' goes after the command '{command}'");
        return Err(program.error(ErrorKind::ArgumentConflict, message));
    }
    Cli::from_arg_matches(&matches)
}

fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::View(command) => command.run(),
        Command::Render(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Graph(command) => command.run(),
        Command::Info(command) => command.run(),
        Command::CheckSpirv(command) => command.run(),
        Command::Completions(command) => command.run(Cli::command()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn flags_are_consistent() {
        super::help::group_flags(super::Cli::command()).debug_assert();
    }
}
