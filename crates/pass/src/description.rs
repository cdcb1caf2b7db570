//! What a block declares, once it has been checked.

use std::path::PathBuf;

use triptych_picture::Aov;

use crate::format::Format;
use crate::params::Param;
use crate::schema::{At, DepthLoad, Scratch, Stage, TextureFile, Use};
use crate::state::RasterState;

/// The name of the image that is handed from pass to pass, and ends as the picture.
pub const COLOR: &str = "color";
/// The most images that one pass reads and writes, as its push constants have room for.
pub const MAX_PASS_IMAGES: usize = 24;
/// The limits on a scratch image, which are those on a picture.
pub const MAX_SIDE: u32 = 16384;
pub const MAX_PIXELS: u64 = 1 << 26;

#[derive(Clone, Debug)]
pub struct Block {
    pub at: At,
    pub uses: Vec<Use>,
    /// Whether the picture changes with time alone, so that a window must keep drawing it.
    pub is_animated: bool,
    pub params: Vec<Param>,
    pub textures: Vec<Named<TextureFile>>,
    pub passes: Vec<PassDescription>,
}

/// Something that a block names, with the `FILE:LINE` where it does.
#[derive(Clone, Debug)]
pub struct Named<T> {
    pub name: String,
    pub place: String,
    pub what: T,
}

#[derive(Clone, Debug)]
pub struct PassDescription {
    /// The pass's name in the graph, and the `FILE:LINE` of its table.
    pub label: String,
    pub place: String,
    /// The `name` key, which a file's only pass need not have.
    pub name: Option<String>,
    pub kind: PassKind,
    /// The SPIR-V files of the stages, if they are not the pass file itself.
    pub modules: Vec<PathBuf>,
    pub reads: Vec<Named<ImageKind>>,
    /// The images whose contents at the end of the frame before are read.
    pub history: Vec<Named<ImageKind>>,
    pub writes: Vec<Named<ImageKind>>,
}

#[derive(Clone, Copy, Debug)]
pub enum PassKind {
    /// A function that returns each pixel of the first image that it writes.
    Pixels,
    /// A compute shader's own `main`, in this many workgroups, or else enough for a thread for each pixel.
    Compute(Option<[u16; 3]>),
    Raster(Raster),
}

#[derive(Clone, Copy, Debug)]
pub struct Raster {
    pub has_mesh_shader: bool,
    pub state: RasterState,
    pub depth_load: DepthLoad,
    /// The vertices, or the mesh workgroups, to draw in place of the scene's geometry.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageKind {
    Color,
    Aov(Aov),
    Scratch(Scratch),
    /// An image of an earlier file that this one does not declare. It is converted to `rgba32f`.
    Foreign,
}

impl Block {
    /// Whether the passes may call the functions of this part of the scene.
    pub fn uses(&self, part: Use) -> bool {
        self.uses.contains(&part) || part == Use::Surface && self.uses.contains(&Use::Rays)
    }

    pub fn reads(&self) -> impl Iterator<Item = &Named<ImageKind>> {
        self.passes.iter().flat_map(|pass| &pass.reads)
    }

    pub fn reads_aov(&self, aov: Aov) -> bool {
        self.reads().any(|image| image.what == ImageKind::Aov(aov))
    }

    pub fn history(&self) -> impl Iterator<Item = &Named<ImageKind>> {
        self.passes.iter().flat_map(|pass| &pass.history)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Named<ImageKind>> {
        self.passes.iter().flat_map(|pass| &pass.writes)
    }

    pub fn draws_scene(&self) -> bool {
        self.passes
            .iter()
            .any(|pass| matches!(pass.kind, PassKind::Raster(Raster { count: None, .. })))
    }
}

impl PassDescription {
    pub fn stages(&self) -> &'static [Stage] {
        match self.kind {
            PassKind::Pixels | PassKind::Compute(_) => &[Stage::Compute],
            PassKind::Raster(Raster { has_mesh_shader: true, .. }) => {
                &[Stage::Mesh, Stage::Fragment]
            }
            PassKind::Raster(_) => &[Stage::Vertex, Stage::Fragment],
        }
    }

    /// The name of the function of a [`PassKind::Pixels`].
    pub fn function(&self) -> &str {
        self.name.as_deref().unwrap_or("pass_main")
    }

    /// The images that are written as storage images. A raster pass has its one as a colour attachment.
    pub fn stores(&self) -> &[Named<ImageKind>] {
        if matches!(self.kind, PassKind::Raster(_)) { &[] } else { &self.writes }
    }
}

impl ImageKind {
    pub fn format(self, at: At) -> Format {
        match self {
            Self::Color if at == At::Display => Format::Rgba8,
            Self::Aov(aov) if aov.is_index() => Format::R32Int,
            Self::Scratch(scratch) => scratch.format,
            Self::Color | Self::Aov(_) | Self::Foreign => Format::Rgba32Float,
        }
    }
}

impl Scratch {
    /// The image's size beside a picture of this size.
    pub fn size_for(self, picture: [u32; 2]) -> [u32; 2] {
        let scaled = |side| (f64::from(side) * self.scale.unwrap_or(1.0)).ceil() as u32;
        self.size.unwrap_or(picture.map(scaled))
    }
}
