//! Pass files: shaders that declare their own state in a TOML block. docs/passes.md is their manual.
//!
//! `source` finds the block, `schema` has its keys, and `parse` turns it into a `description`. From that, `prelude`
//! generates the declarations, with which `compile` runs the compiler. `check` holds each module to its block.

mod check;
mod compile;
mod description;
mod format;
mod library;
mod load;
mod messages;
mod params;
mod parse;
mod prelude;
mod schema;
mod source;
mod state;
#[cfg(test)]
mod tests;

pub use check::Requirements;
pub use description::{
    Block, COLOR, ImageKind, MAX_PASS_IMAGES, MAX_PIXELS, Named, PassDescription, PassKind, Raster,
};
pub use format::Format;
pub use library::Library;
pub use load::{CompiledStage, PassFile, load};
pub use params::{Param, ParamKind};
pub use parse::{parse, parse_state, unknown_image};
pub use schema::{At, ColorSpace, DepthLoad, Filter, Stage, TextureFile, Use, Wrap};
pub use source::Source;
pub use state::{Blend, Cull, DepthTest, RasterState, Topology};
