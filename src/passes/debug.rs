//! Debug views, which replace the picture with a property of the scene. They run as users' passes do.

use strum::{Display, EnumMessage, EnumString, VariantArray};
use triptych_base::error::{Error, unknown_name};

use super::compute::small_size;
use super::user::{Pass, PassProgram};
use crate::gpu::{Limits, Shaders};
use crate::shared;

/// A view for finding faults in a model or a shader. It replaces the 8-bit picture, and needs Vulkan.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumMessage, EnumString, VariantArray,
)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum DebugView {
    /// The edges of the triangles that are seen, in white
    Wireframe,
    /// Fragments in each pixel: 1 blue, 2 green, to 4 yellow, to 8 orange, to 16 red, more white
    Overdraw,
    /// Triangles under a pixel red; those that the compute rasterizer takes as small green, as large blue
    TriangleSize,
    /// Roughness, from black for 0 to white for 1
    Roughness,
    /// Metalness, from black for 0 to white for 1
    Metalness,
    /// The tangent in world space, as 0.5 + 0.5 t; black where there is none
    Tangents,
    /// Radiance that is NaN magenta, infinite yellow, and negative blue
    Nan,
}

/// The effect that has the passes of each [`DebugView`].
pub struct DebugViews {
    view: Pass,
    overdraw: [Pass; 2],
}

impl DebugViews {
    pub fn new(shaders: &Shaders) -> Self {
        let view = PassProgram::built_in(
            "debug view",
            include_str!("../../shaders/debug/view.comp"),
            [&shaders.debug_view],
        );
        let count = PassProgram::built_in(
            "count overdraw",
            include_str!("../../shaders/debug/overdraw.frag"),
            [&shaders.debug_triangles, &shaders.debug_overdraw],
        );
        let heat = PassProgram::built_in(
            "show overdraw",
            include_str!("../../shaders/debug/heat.comp"),
            [&shaders.debug_heat],
        );
        Self { view: Pass::of(view), overdraw: [count, heat].map(Pass::of) }
    }

    pub fn passes(&self, view: DebugView, limits: &Limits) -> Vec<Pass> {
        let which = match view {
            DebugView::Overdraw => return self.overdraw.to_vec(),
            DebugView::Wireframe => shared::VIEW_WIREFRAME,
            DebugView::TriangleSize => shared::VIEW_TRIANGLE_SIZE,
            DebugView::Roughness => shared::VIEW_ROUGHNESS,
            DebugView::Metalness => shared::VIEW_METALNESS,
            DebugView::Tangents => shared::VIEW_TANGENTS,
            DebugView::Nan => shared::VIEW_NAN,
        };
        vec![Pass {
            values: vec![vec![which.into()], vec![small_size(limits).into()]],
            ..self.view.clone()
        }]
    }
}

#[cfg(feature = "viewer")]
impl DebugView {
    /// Each colour of the view, as 0xRRGGBB, with its meaning on this device.
    pub(crate) fn legend(self, limits: &Limits) -> Vec<(u32, String)> {
        use shared::{
            DEBUG_BLUE, DEBUG_GREEN, DEBUG_MAGENTA, DEBUG_ORANGE, DEBUG_RED, DEBUG_WHITE,
            DEBUG_YELLOW,
        };
        let small = format!("small: up to {} pixels wide", small_size(limits));
        let entries: &[(u32, &str)] = match self {
            Self::Wireframe => &[(DEBUG_WHITE, "an edge of a visible triangle")],
            Self::Overdraw => &[
                (DEBUG_BLUE, "1 fragment"),
                (DEBUG_GREEN, "2"),
                (DEBUG_YELLOW, "3 or 4"),
                (DEBUG_ORANGE, "5 to 8"),
                (DEBUG_RED, "9 to 16"),
                (DEBUG_WHITE, "more"),
            ],
            Self::TriangleSize => {
                &[(DEBUG_RED, "under a pixel"), (DEBUG_GREEN, &small), (DEBUG_BLUE, "large")]
            }
            Self::Roughness | Self::Metalness => {
                &[(0, "0"), (0x80_8080, "0.5"), (DEBUG_WHITE, "1")]
            }
            Self::Tangents => {
                &[(0xff_8080, "+X"), (0x80_ff80, "+Y"), (0x80_80ff, "+Z"), (0, "no tangents")]
            }
            Self::Nan => {
                &[(DEBUG_MAGENTA, "NaN"), (DEBUG_YELLOW, "infinite"), (DEBUG_BLUE, "negative")]
            }
        };
        entries.iter().map(|&(color, meaning)| (color, meaning.into())).collect()
    }
}
