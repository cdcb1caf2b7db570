//! Checks the keys of one pass, and describes it.

use std::collections::BTreeMap;

use anyhow::Result;
use toml::Spanned;
use triptych_picture::Aov;

use super::names::{check_identifier, named, unknown_image};
use crate::description::{COLOR, ImageKind, MAX_PASS_IMAGES, PassDescription, PassKind, Raster};
use crate::schema::{Name, PassTable, Scratch, Stage};
use crate::source::Source;
use crate::state::{Blend, DepthTest, RasterState, Topology};

/// The most vertices, and the most mesh workgroups, that `vertices` may ask for.
const MAX_COUNTS: [u32; 2] = [1 << 26, 65535];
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

fn value<T: Clone>(key: &Option<Spanned<T>>) -> Option<T> {
    key.as_ref().map(|value| value.get_ref().clone())
}

/// The offset in the block of a key's value, or 0 if the key is not given.
fn offset<T>(key: &Option<Spanned<T>>) -> usize {
    key.as_ref().map_or(0, |value| value.span().start)
}

pub fn describe(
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

pub fn state_of(source: &Source, table: &PassTable) -> Result<RasterState> {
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
