//! From a pass file to its audited modules.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use triptych_base::error::{ErrorKind, error};
use triptych_spirv::glsl::external::NotInstalled;
use triptych_spirv::glsl::patch_and_audit;
use triptych_spirv::{EntryPoint, Module, words_of};

use crate::check::{Requirements, check, validate};
use crate::compile::{Job, Language};
use crate::description::{Block, PassDescription, PassKind};
use crate::library::{Library, is_identifier};
use crate::parse::parse;
use crate::schema::Stage;
use crate::source::{MAX_MODULE_BYTES, Source, read_bytes, read_text};

pub struct PassFile {
    pub block: Block,
    /// The stages of each of the block's passes.
    pub programs: Vec<Vec<CompiledStage>>,
    /// Every file that has been read, with the pass file first. The block's textures are not among them.
    pub files: Vec<PathBuf>,
    /// Whether the passes may follow the mouse.
    pub reads_mouse: bool,
}

pub struct CompiledStage {
    pub stage: Stage,
    pub words: Vec<u32>,
    pub entry_point: EntryPoint,
    pub requirements: Requirements,
}

/// Reads a `.glsl`, `.slang` or `.spv` file, compiles it if it is source, and checks each of its modules.
pub fn load(path: &Path, library: Library) -> Result<PassFile> {
    let (shown, folder) = (path.display().to_string(), path.parent().unwrap_or(Path::new("")));
    let language = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("glsl") => Some(Language::Glsl),
        Some("slang") => Some(Language::Slang),
        Some("spv") => None,
        _ => bail!("{shown}: a pass is a .glsl, .slang or .spv file"),
    };
    let mut files = vec![path.to_owned()];
    let source = if language.is_some() {
        Source::of_shader(&shown, &read_text(path)?)?.with_includes(folder)
    } else {
        block_beside(path, &mut files)?
    };
    let has_main = language.is_none() || is_compute_shader(&source);
    let block = parse(&source, &path.file_stem().unwrap_or_default().to_string_lossy(), has_main)?;

    let build = |pass: &PassDescription, (index, &stage): (usize, &Stage)| {
        let (words, shown) = match language {
            Some(language) => {
                ensure!(
                    pass.modules.is_empty(),
                    "{}: `modules` is for the block of a .spv file",
                    pass.place
                );
                let job =
                    Job { language, source: &source, folder, library, block: &block, pass, stage };
                (job.run()?, shown.clone())
            }
            None => {
                ensure!(
                    [0, pass.stages().len()].contains(&pass.modules.len()),
                    "{}: `modules` needs one file for each stage",
                    pass.place
                );
                let path =
                    pass.modules.get(index).map_or(path.into(), |module| folder.join(module));
                (read_module(&path)?, path.display().to_string())
            }
        };
        let (entry_point, requirements) = check(&words, &shown, &block, pass, stage)?;
        Ok(CompiledStage {
            stage,
            words: patch_and_audit(&words, &shown)?,
            entry_point,
            requirements,
        })
    };
    let programs = block.passes.par_iter().map(|pass| {
        Vec::from_par_iter(pass.stages().par_iter().enumerate().map(|stage| build(pass, stage)))
    });
    // The first error is that of the first pass, whichever thread finished first.
    let programs = Vec::from_par_iter(programs)
        .into_iter()
        .map(Result::from_iter)
        .collect::<Result<Vec<Vec<_>>>>();
    let programs = programs.map_err(|cause| {
        if cause.is::<NotInstalled>() { error(ErrorKind::Unsupported, cause).into() } else { cause }
    })?;
    block.passes.iter().zip(&programs).try_for_each(|(pass, stages)| check_stages(pass, stages))?;

    files.extend(
        block.passes.iter().flat_map(|pass| &pass.modules).map(|module| folder.join(module)),
    );
    files.extend(source.includes.iter().cloned());
    let reads_mouse = language.is_none() || source.all_code().any(|code| has_word(code, "mouse"));
    Ok(PassFile { block, programs, files, reads_mouse })
}

/// Whether a file is one pass with a `main` of its own. Under `[[pass]]`, only `stages` says so.
fn is_compute_shader(source: &Source) -> bool {
    let has_tables = source.block().lines().any(|line| line.trim_start().starts_with("[[pass]]"));
    has_word(source.code(), "main") && !has_word(source.code(), "pass_main") && !has_tables
}

/// Whether code has an identifier outside its line comments.
fn has_word(code: &str, word: &str) -> bool {
    let lines = code.lines().flat_map(|line| line.split("//").next());
    lines.flat_map(|line| line.split(|c| !is_identifier(c))).any(|found| found == word)
}

/// Checks what a pass's stages must agree on, with each other and with the block.
fn check_stages(pass: &PassDescription, stages: &[CompiledStage]) -> Result<()> {
    let (place, first) = (&pass.place, &stages[0]);
    if matches!(pass.kind, PassKind::Compute(None)) && first.entry_point.local_size == [1; 3] {
        log::warn!(
            "{place}: its workgroup has one thread, which is slow; declare a local size such as 8x8"
        );
    }
    let mut inputs = stages[1..].iter().flat_map(|fragment| &fragment.entry_point.inputs);
    if let Some(input) = inputs.find(|input| !first.entry_point.outputs.contains(input)) {
        bail!(
            "{place}: the fragment shader has an input at location {}, where the {} shader has no output of its type",
            input.location,
            first.stage
        );
    }
    Ok(())
}

fn block_beside(module: &Path, files: &mut Vec<PathBuf>) -> Result<Source> {
    module.metadata().with_context(|| format!("cannot read {}", module.display()))?;
    let path = module.with_extension("toml");
    let text = read_text(&path).with_context(|| {
        format!("{} needs its block in a .toml file beside it", module.display())
    })?;
    files.push(path.clone());
    Ok(Source::of_toml(&path.display().to_string(), text))
}

fn read_module(path: &Path) -> Result<Vec<u32>> {
    let (bytes, shown) = (read_bytes(path, MAX_MODULE_BYTES)?, path.display().to_string());
    let read = || {
        let words = words_of(&bytes)?;
        let module = Module::read(&words)?;
        module.check_ids()?;
        let words = module.with_sources(&words, |_| None);
        validate(&words, &shown).map(|()| words)
    };
    read().context(shown.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_in_the_block_is_not_a_pass_table() {
        for (block, expected) in [("# It needs no [[pass]].", true), ("[[pass]]", false)] {
            let text = format!("/* triptych\n{block}\n*/\nvoid main() {{}}");
            assert_eq!(is_compute_shader(&Source::of_shader("a.glsl", &text).unwrap()), expected);
        }
    }
}
