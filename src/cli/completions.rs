//! `triptych completions`

use anyhow::Result;
use clap_complete::Shell;

use super::{Outcome, print};

#[derive(clap::Args)]
pub struct Completions {
    /// The shell to print a completion script for
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut program: clap::Command) -> Result<Outcome> {
        // clap_complete would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "triptych", &mut script);
        print::line(String::from_utf8(script)?.trim_end())?;
        Ok(Outcome::Done)
    }
}
