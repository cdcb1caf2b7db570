//! `triptych completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome, print};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell to print a completion script for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Outcome> {
        // clap_complete would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "triptych", &mut script);
        print::line(String::from_utf8(script)?.trim_end())?;
        Ok(Outcome::Done)
    }
}
