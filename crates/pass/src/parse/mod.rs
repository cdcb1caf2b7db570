//! Parses a block, and checks the keys of the whole file. `pass_table` checks those of each pass.

/// Returns an error at an offset of the block, unless a condition holds.
macro_rules! require {
    ($condition:expr, $source:expr, $offset:expr, $($message:tt)*) => {
        if !$condition {
            return Err($source.error($offset, format_args!($($message)*)));
        }
    };
}

mod names;
mod pass_table;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
pub use names::unknown_image;
use names::{check_identifier, named};
use pass_table::{describe, state_of};
use toml::Spanned;

use crate::description::{Block, COLOR, ImageKind, MAX_PIXELS, MAX_SIDE, Named, PassDescription};
use crate::params::Param;
use crate::schema::{FileTable, Name, Scratch, VERSION};
use crate::source::Source;
use crate::state::RasterState;

/// The most passes, and the most entries of each of `params`, `images` and `textures`.
const MAX_ENTRIES: usize = 64;
const MAX_SCALE: f64 = 8.0;

const FILE_KEYS: [&str; 7] = ["at", "params", "images", "textures", "uses", "animated", "version"];

/// Parses the block of one of the program's own fragment shaders, which holds only its pipeline's state.
pub fn parse_state(path: &str, text: &str) -> Result<RasterState> {
    let source = Source::of_shader(path, text)?;
    state_of(&source, &read_table(&source)?.take_pass())
}

/// Parses a file's block. `stem` names its passes. Without `stages`, a pass is a compute shader if `has_main`.
pub fn parse(source: &Source, stem: &str, has_main: bool) -> Result<Block> {
    let mut file = read_table(source)?;
    let (only, mut tables) = (file.take_pass(), std::mem::take(&mut file.pass));
    let first_key = only.keys().next();
    match (first_key, tables.is_empty()) {
        (first, true) => tables.push(Spanned::new(first.map_or(0..0, |(_, at)| at..at), only)),
        (Some((key, at)), false) => {
            return Err(source.error(
                at,
                format_args!("`{key}` goes under a [[pass]], since the file has those"),
            ));
        }
        (None, false) => {}
    }
    require!(
        tables.len() <= MAX_ENTRIES,
        source,
        tables[MAX_ENTRIES].span().start,
        "a file has at most {MAX_ENTRIES} passes"
    );

    let params = in_order(source, &file.params)?.into_iter().map(|(name, value)| {
        Param::new(name.get_ref(), value).map_err(|error| {
            source.error(name.span().start, error.context(format!("params.{name}")))
        })
    });
    let textures = Vec::from_iter(
        in_order(source, &file.textures)?
            .into_iter()
            .map(|(name, file)| named(source, name, file.clone())),
    );
    for (name, scratch) in in_order(source, &file.images)? {
        check_scratch(source, name, scratch)?;
        require!(
            !file.textures.contains_key(name),
            source,
            name.span().start,
            "a texture is called `{name}` too"
        );
    }

    let mut passes: Vec<PassDescription> = Vec::new();
    for table in &tables {
        let pass = describe(source, table, &file.images, stem, has_main)?;
        require!(
            pass.name.is_some() || tables.len() == 1,
            source,
            table.span().start,
            "each [[pass]] needs a `name`"
        );
        require!(
            passes.iter().all(|other| other.name != pass.name),
            source,
            table.span().start,
            "two passes are called `{}`",
            pass.function()
        );
        passes.push(pass);
    }
    let is_animated = file.animated.unwrap_or_else(|| {
        passes.iter().any(|pass| !pass.history.is_empty())
            || source
                .all_code()
                .any(|code| code.contains("frame.time") || code.contains("frame.index"))
    });
    let block = Block {
        at: file.at,
        uses: file.uses,
        is_animated,
        params: params.collect::<Result<_>>()?,
        textures,
        passes,
    };
    check_order(&block)?;
    Ok(block)
}

fn read_table(source: &Source) -> Result<FileTable> {
    let located = |error: toml::de::Error| {
        let message = error
            .message()
            .replace("unknown field", "unknown key")
            .replace("unknown variant", "unknown value");
        let at = error.span().map_or(0, |span| span.start);
        let is_files_key = FILE_KEYS.iter().any(|key| message.contains(&format!("key `{key}`")));
        let hint = match source.block().parse::<toml::Table>() {
            Err(_) => {
                "\n  the block is TOML: text goes in straight quotes, and a comment starts with #"
            }
            Ok(_) if is_files_key => "\n  a key of the file goes before the first [[pass]]",
            Ok(_) => "",
        };
        source.error(at, message.replace("missing field", "missing key") + hint)
    };
    // The version is read first, since a later one may have other keys.
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: Option<Spanned<i64>>,
    }
    if let Some(version) = toml::from_str::<Versioned>(source.block()).map_err(located)?.version {
        require!(
            *version.get_ref() == VERSION,
            source,
            version.span().start,
            "this Triptych reads version {VERSION} of the block, and not {version}"
        );
    }
    toml::from_str(source.block()).map_err(located)
}

/// A table's entries in the order of the block. Their names become identifiers.
fn in_order<'a, T>(
    source: &Source,
    table: &'a BTreeMap<Name, T>,
) -> Result<Vec<(&'a Name, &'a T)>> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(name, _)| name.span().start);
    require!(
        entries.len() <= MAX_ENTRIES,
        source,
        entries[MAX_ENTRIES].0.span().start,
        "a table has at most {MAX_ENTRIES} entries"
    );
    entries.iter().try_for_each(|(name, _)| check_identifier(source, name))?;
    Ok(entries)
}

fn check_scratch(
    source: &Source,
    name: &Name,
    &Scratch { scale, size, .. }: &Scratch,
) -> Result<()> {
    let (at, factor, [width, height]) =
        (name.span().start, scale.unwrap_or(1.0), size.unwrap_or([1; 2]));
    require!(name.get_ref() != COLOR, source, at, "`color` is the picture, and cannot be declared");
    require!(
        scale.is_none() || size.is_none(),
        source,
        at,
        "images.{name} has both `scale` and `size`"
    );
    require!(
        factor > 0.0 && factor <= MAX_SCALE,
        source,
        at,
        "images.{name}: the scale of {factor} must be above 0, and at most {MAX_SCALE}"
    );
    require!(
        width.min(height) > 0
            && width.max(height) <= MAX_SIDE
            && u64::from(width) * u64::from(height) <= MAX_PIXELS,
        source,
        at,
        "images.{name} is {width}x{height}: each side must be from 1 to {MAX_SIDE}, with at most {MAX_PIXELS} pixels in all"
    );
    Ok(())
}

/// Refuses a pass that reads a scratch image before the file's passes write it, and history that none writes.
fn check_order(block: &Block) -> Result<()> {
    let writer_of = |name: &str| {
        block.passes.iter().position(|pass| pass.writes.iter().any(|image| image.name == name))
    };
    for (index, pass) in block.passes.iter().enumerate() {
        for Named { name, place, .. } in
            pass.reads.iter().filter(|image| image.what != ImageKind::Color)
        {
            if let Some(writer) = writer_of(name).filter(|&writer| writer >= index) {
                bail!(
                    "{place}: `{name}` is read before `{}` writes it. Passes run in order, so they cannot form a cycle; \
                     history = [\"{name}\"] reads it from the frame before",
                    block.passes[writer].function()
                );
            }
        }
    }
    let unwritten = block.history().find(|image| writer_of(&image.name).is_none());
    unwritten.map_or(Ok(()), |Named { name, place, .. }| {
        bail!("{place}: no pass of this file writes `{name}`, so it has no history")
    })
}
