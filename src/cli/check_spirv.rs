//! `triptych check-spirv`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{Outcome, print};
use crate::{Finding, audit_spirv};

/// The limit on a file's size, far above any shader's. It keeps a wrong file from filling memory.
const MAX_BYTES: u64 = 1 << 28;

#[derive(clap::Args)]
pub struct CheckSpirv {
    /// Binary SPIR-V modules for Vulkan, optimised or not. A folder stands for every .spv file under it
    #[arg(required = true, value_name = "FILE|FOLDER")]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl CheckSpirv {
    /// Audits every file, even after one of them fails.
    pub(super) fn run(self) -> Result<Outcome> {
        let mut reports = Vec::new();
        let mut errors = Vec::new();
        let mut is_sound = true;
        let files = self.files.iter().map(|path| modules_in(path)).collect::<Result<Vec<_>>>()?;
        for path in files.iter().flatten() {
            let result = check(path);
            is_sound &= result.as_ref().is_ok_and(Vec::is_empty);
            match &result {
                _ if self.json => reports.push(report(path, &result)),
                Ok(findings) => print_findings(path, findings)?,
                Err(_) => {}
            }
            errors.extend(result.with_context(|| format!("cannot audit {}", path.display())).err());
        }
        if self.json {
            print::json(&json!({ "sound": is_sound, "files": reports }))?;
        }
        let Some(last) = errors.pop() else { return Ok(Outcome::of(is_sound)) };
        errors.iter().for_each(|error| print::note(format_args!("error: {error:#}")));
        bail!(last)
    }
}

/// A file itself, or the `.spv` files under a folder, in the order of their names.
fn modules_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.with_context(|| format!("cannot audit {}", path.display()))?.into_path();
        files.extend(Some(entry).filter(|file| {
            file.is_file()
                && file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
        }));
    }
    ensure!(
        !files.is_empty(),
        "cannot audit {}: there is no .spv file in this folder",
        path.display()
    );
    Ok(files)
}

fn check(path: &Path) -> Result<Vec<Finding>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    ensure!((bytes.len() as u64) < MAX_BYTES, "it is 256 MiB or more");
    Ok(audit_spirv(&bytes)?)
}

fn print_findings(path: &Path, findings: &[Finding]) -> Result<()> {
    let path = path.display();
    findings.iter().try_for_each(|finding| print::line(format_args!("{path}: {finding}")))?;
    match findings.len() {
        0 => print::line(format_args!("{path}: sound")),
        1 => print::line(format_args!("{path}: 1 finding")),
        count => print::line(format_args!("{path}: {count} findings")),
    }
}

fn report(path: &Path, result: &Result<Vec<Finding>>) -> Value {
    let findings = result.iter().flatten().map(|finding| {
        json!({
            "rule": finding.rule.name(),
            "array": finding.array,
            "problem": finding.problem,
            "reason": finding.reason,
            "fix": finding.fix,
            "file": finding.location.as_ref().map(|location| &location.file),
            "line": finding.location.as_ref().map(|location| location.line),
            "offset": finding.offset,
        })
    });
    json!({
        "path": path.to_string_lossy(),
        "findings": findings.collect::<Vec<_>>(),
        "error": result.as_ref().err().map(|error| format!("{error:#}")),
    })
}
