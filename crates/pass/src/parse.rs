//! Parses a block, and checks that it makes sense.

use std::collections::BTreeMap;

use anyhow::{Error, Result};
use strum::VariantArray;
use toml::Spanned;
use triptych_picture::Aov;

use crate::description::{
    Block, COLOR, ImageKind, MAX_PASS_IMAGES, MAX_PIXELS, MAX_SIDE, Named, PassDescription,
    PassKind, Raster,
};
use crate::params::Param;
use crate::schema::{FileTable, Name, PassTable, Scratch, Stage, VERSION};
use crate::source::Source;
use crate::state::{Blend, DepthTest, RasterState, Topology};

/// The most passes, and the most entries of each of `params`, `images` and `textures`.
const MAX_ENTRIES: usize = 64;
const MAX_SCALE: f64 = 8.0;
/// The most vertices, and the most mesh workgroups, that `vertices` may ask for.
const MAX_COUNTS: [u32; 2] = [1 << 26, 65535];

const FILE_KEYS: [&str; 7] = ["at", "params", "images", "textures", "uses", "animated", "version"];
const RASTER_KEYS: [&str; 8] = [
    "vertices",
    "topology",
    "cull",
    "depth_load",
    "depth_test",
    "depth_write",
    "depth_bias",
    "blend",
];

/// Returns an error at an offset of the block, unless a condition holds.
macro_rules! require {
    ($condition:expr, $source:expr, $offset:expr, $($message:tt)*) => {
        if !$condition {
            return Err($source.error($offset, format_args!($($message)*)));
        }
    };
}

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
            || ["frame.time", "frame.index"].iter().any(|input| source.code().contains(input))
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

fn check_identifier(source: &Source, name: &Name) -> Result<()> {
    let text = name.get_ref();
    let is_identifier = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    require!(
        is_identifier && text.len() <= 64,
        source,
        name.span().start,
        "{text:?} must be a letter, and then up to 63 letters, digits or _"
    );
    Ok(())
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

fn named<T>(source: &Source, name: &Name, what: T) -> Named<T> {
    Named { name: name.get_ref().clone(), place: source.place(name.span().start), what }
}

fn value<T: Clone>(key: &Option<Spanned<T>>) -> Option<T> {
    key.as_ref().map(|value| value.get_ref().clone())
}

fn offset<T>(key: &Option<Spanned<T>>) -> usize {
    key.as_ref().map_or(0, |value| value.span().start)
}

fn describe(
    source: &Source,
    table: &Spanned<PassTable>,
    scratch: &BTreeMap<Name, Scratch>,
    stem: &str,
    has_main: bool,
) -> Result<PassDescription> {
    let (start, table) = (table.span().start, table.get_ref());
    table.name.iter().try_for_each(|name| check_identifier(source, name))?;
    let images = |names: Vec<Name>, is_read: bool| {
        require!(
            names.len() <= MAX_PASS_IMAGES,
            source,
            start,
            "a pass has at most {MAX_PASS_IMAGES} images"
        );
        let images = names.iter().enumerate().map(|(index, name)| {
            let at = name.span().start;
            require!(!names[..index].contains(name), source, at, "`{name}` is listed twice");
            let kind = match (scratch.get(name), name.get_ref().parse()) {
                (Some(&scratch), _) => ImageKind::Scratch(scratch),
                (_, Ok(Aov::Color)) => ImageKind::Color,
                (_, Ok(aov)) if is_read => ImageKind::Aov(aov),
                _ if is_read && check_identifier(source, name).is_ok() => ImageKind::Foreign,
                _ if is_read => {
                    return Err(source.error(at, unknown_image(name.get_ref(), scratch.keys())));
                }
                _ => {
                    let choices =
                        String::from_iter(scratch.keys().map(|name| format!(", `{name}`")));
                    return Err(source.error(
                        at,
                        format_args!(
                            "`{name}` is not among `images`; expected one of `color`{choices}"
                        ),
                    ));
                }
            };
            Ok(named(source, name, kind))
        });
        images.collect::<Result<Vec<_>>>()
    };
    let (reads, history) = (
        images(value(&table.reads).unwrap_or_default(), true)?,
        images(value(&table.history).unwrap_or_default(), false)?,
    );
    let writes = images(
        value(&table.writes).unwrap_or(vec![Spanned::new(start..start, COLOR.into())]),
        false,
    )?;
    require!(!writes.is_empty(), source, offset(&table.writes), "a pass must write an image");
    require!(
        reads.len() + history.len() + writes.len() <= MAX_PASS_IMAGES,
        source,
        start,
        "a pass has at most {MAX_PASS_IMAGES} images"
    );

    let kind = kind_of(source, table, has_main)?;
    if let PassKind::Raster(Raster { state, .. }) = kind {
        require!(
            writes.len() == 1,
            source,
            offset(&table.writes),
            "a raster pass writes one image"
        );
        let is_integer =
            matches!(writes[0].what, ImageKind::Scratch(scratch) if scratch.format.is_integer());
        require!(
            !is_integer || state.blend == Blend::None,
            source,
            offset(&table.blend),
            "an image of integers cannot be blended"
        );
    }
    let name = value(&table.name);
    Ok(PassDescription {
        label: name.as_ref().map_or(stem.into(), |name| format!("{stem}: {name}")),
        place: source.place(start),
        modules: value(&table.modules).unwrap_or_default(),
        name,
        kind,
        reads,
        history,
        writes,
    })
}

fn kind_of(source: &Source, table: &PassTable, has_main: bool) -> Result<PassKind> {
    let kind = match value(&table.stages).as_deref() {
        None if !has_main => PassKind::Pixels,
        None | Some([Stage::Compute]) => PassKind::Compute(value(&table.groups)),
        Some(&[first @ (Stage::Vertex | Stage::Mesh), Stage::Fragment]) => {
            let (has_mesh_shader, count, state) =
                (first == Stage::Mesh, value(&table.vertices), state_of(source, table)?);
            let limit = MAX_COUNTS[usize::from(has_mesh_shader)];
            require!(
                count.is_none_or(|count| count <= limit),
                source,
                offset(&table.vertices),
                "`vertices` is at most {limit}"
            );
            require!(
                !has_mesh_shader || state.topology == Topology::Triangles,
                source,
                offset(&table.topology),
                "a mesh shader declares its own topology"
            );
            PassKind::Raster(Raster {
                has_mesh_shader,
                state,
                depth_load: value(&table.depth_load).unwrap_or_default(),
                count,
            })
        }
        Some(_) => {
            return Err(source.error(
                offset(&table.stages),
                r#"`stages` is ["compute"], ["vertex", "fragment"] or ["mesh", "fragment"]"#,
            ));
        }
    };
    for (key, at) in table.keys() {
        require!(
            matches!(kind, PassKind::Raster(_)) || !RASTER_KEYS.contains(&key),
            source,
            at,
            r#"`{key}` is for a raster pass, with stages = ["vertex", "fragment"]"#
        );
        require!(
            matches!(kind, PassKind::Compute(_)) || key != "groups",
            source,
            at,
            r#"`groups` is for a `main` of your own, with stages = ["compute"]"#
        );
    }
    Ok(kind)
}

fn state_of(source: &Source, table: &PassTable) -> Result<RasterState> {
    let state = RasterState {
        topology: value(&table.topology).unwrap_or_default(),
        cull: value(&table.cull).unwrap_or_default(),
        depth_test: value(&table.depth_test).unwrap_or_default(),
        depth_write: value(&table.depth_write).unwrap_or_default(),
        depth_bias: value(&table.depth_bias).unwrap_or_default(),
        blend: value(&table.blend).unwrap_or_default(),
    };
    let bias = state.depth_bias;
    require!(
        bias.constant.is_finite() && bias.slope.is_finite(),
        source,
        offset(&table.depth_bias),
        "`depth_bias` must be finite"
    );
    for (key, at) in table.keys().filter(|(key, _)| {
        ["depth_load", "depth_bias"].contains(key) || *key == "depth_write" && state.depth_write
    }) {
        require!(state.depth_test != DepthTest::None, source, at, "`{key}` needs a `depth_test`");
    }
    Ok(state)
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
                anyhow::bail!(
                    "{place}: `{name}` is read before `{}` writes it. Passes run in order, so they cannot form a cycle; \
                     history = [\"{name}\"] reads it from the frame before",
                    block.passes[writer].function()
                );
            }
        }
    }
    let unwritten = block.history().find(|image| writer_of(&image.name).is_none());
    unwritten.map_or(Ok(()), |Named { name, place, .. }| {
        anyhow::bail!("{place}: no pass of this file writes `{name}`, so it has no history")
    })
}

/// The error of reading an image that is neither an AOV nor one of `others`.
pub fn unknown_image(
    name: &str,
    others: impl IntoIterator<Item = impl std::fmt::Display>,
) -> Error {
    let choices = Aov::VARIANTS
        .iter()
        .map(|aov| format!("`{aov}`"))
        .chain(others.into_iter().map(|name| format!("`{name}`")));
    anyhow::anyhow!(
        "no earlier pass writes `{name}`; expected one of {}",
        Vec::from_iter(choices).join(", ")
    )
}
