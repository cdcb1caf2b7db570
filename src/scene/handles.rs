//! The typed handles of a scene's parts.
//!
//! No handle is ever given out for two things, so one of a removed part, or of another scene's, is
//! an error and never names something else.

use triptych_base::error::{Error, ErrorKind, error};
use triptych_scene::Revision;

/// The handle of an object: a model with a place in a [`Scene`](crate::Scene). It is valid in
/// clones of the scene too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub(super) Revision);

/// The handle of a [`Material`](crate::Material) in a [`Scene`](crate::Scene).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MaterialId(pub(super) Revision, pub(super) usize);

/// The handle of a [`Texture`](crate::Texture) in a [`Scene`](crate::Scene).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextureId(pub(super) Revision, pub(super) usize);

/// The handle of a [`Light`](crate::Light) in a [`Scene`](crate::Scene).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LightId(pub(super) Revision);

/// The error for a handle that is not in the scene. `part` names its kind, such as "light".
pub(super) fn not_in_scene(part: &str) -> Error {
    error(
        ErrorKind::InvalidInput,
        format_args!("the {part} is not in this scene: it has been removed, or is another scene's"),
    )
}
