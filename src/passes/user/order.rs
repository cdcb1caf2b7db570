//! The order of several pass files, and the images that they hand on.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use triptych_pass::{At, Format, ImageKind, Named, unknown_image};

use super::pass::Pass;

/// The name under which a display pass may read the colour before the tone curve.
pub const RADIANCE: &str = "radiance";

/// The files that leave the picture as it was, and whose images no other file reads.
pub fn unread(passes: &[Pass]) -> impl Iterator<Item = &Pass> {
    passes.iter().filter(|&pass| {
        let others = passes.iter().filter(|&other| !std::ptr::eq(other, pass));
        let read = Vec::from_iter(others.flat_map(|other| other.program.block.reads()));
        !pass.program.block.writes().any(|image| {
            image.what == ImageKind::Color || read.iter().any(|other| other.name == image.name)
        })
    })
}

/// Refuses passes that read an image that no earlier one has written, or that has another format.
pub fn check_order(passes: &[Pass]) -> Result<()> {
    let mut written = BTreeMap::<&str, Format>::new();
    for at in [At::Linear, At::Display] {
        written.extend((at == At::Display).then_some((RADIANCE, Format::Rgba32Float)));
        let blocks = passes.iter().map(|pass| &pass.program.block).filter(|block| block.at == at);
        for pass in blocks.flat_map(|block| &block.passes) {
            for Named { name, place, what } in &pass.reads {
                match (what, written.get(&**name)) {
                    (ImageKind::Color | ImageKind::Aov(_), _) => {}
                    (ImageKind::Scratch(own), Some(&format)) => {
                        ensure!(
                            own.format == format,
                            "{place}: `{name}` is declared as {}, and an earlier file writes it as {format}",
                            own.format
                        )
                    }
                    (ImageKind::Foreign, Some(format)) => {
                        ensure!(
                            !format.is_integer(),
                            "{place}: `{name}` holds integers, so this file must declare it too: images.{name} = {{ format = \"{format}\" }}"
                        )
                    }
                    (_, None) => match passes
                        .iter()
                        .flat_map(|pass| pass.program.block.writes())
                        .find(|image| image.name == *name)
                    {
                        Some(later) => bail!(
                            "{place}: `{name}` is read before {} writes it. Files run in order, the linear ones first, so they cannot form a cycle",
                            later.place
                        ),
                        None => {
                            return Err(unknown_image(name, written.keys()).context(place.clone()));
                        }
                    },
                }
            }
            let scratch = pass.writes.iter().filter(|image| image.what != ImageKind::Color);
            written.extend(scratch.map(|image| (&*image.name, image.what.format(at))));
        }
    }
    Ok(())
}
