//! Writes everything in `assets/`: `cargo run --example make_assets`.
//!
//! Every random number is seeded and no file is read, so a second run writes the same bytes.

mod brdf;
mod cornell;
mod courtyard;
mod drinks;
mod model;
mod noise;
mod studio;
mod swatches;

use std::path::Path;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    write("brdf.bin", &brdf::ggx_table())?;
    write("sheen.bin", &brdf::sheen_lut())?;
    write("glass.bin", &brdf::glass_table())?;
    write("studio.exr", &studio::exr()?)?;
    write("cornell.glb", &model::glb("Cornell box", &cornell::objects(), &cornell::CAMERA)?)?;
    write("swatches.glb", &model::glb("swatches", &swatches::objects(), &swatches::CAMERA)?)?;
    write("drinks.glb", &model::glb("drinks", &drinks::objects(), &drinks::CAMERA)?)?;
    let at_night = [courtyard::objects(), courtyard::night::objects()].concat();
    write("night.glb", &model::glb("courtyard at night", &at_night, &courtyard::CAMERA)?)?;
    let objects = model::bake(courtyard::objects(), studio::radiance);
    write("scene.glb", &model::glb("courtyard", &objects, &courtyard::CAMERA)?)
}

fn write(name: &str, bytes: &[u8]) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name);
    // Touching an unchanged file would rebuild the library, which embeds it.
    if !std::fs::read(&path).is_ok_and(|old| old == bytes) {
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    println!("assets/{name}: {} bytes", bytes.len());
    Ok(())
}
