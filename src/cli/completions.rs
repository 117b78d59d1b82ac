//! `periodik completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Result, files};

const EXAMPLES: &str = "\
Examples:
  source <(periodik completions bash)
  periodik completions zsh > ~/.zfunc/_periodik
  periodik completions fish > ~/.config/fish/completions/periodik.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The shell that will run the script
    shell: Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "periodik", &mut script);
    files::write_bytes(None, &script)
}
