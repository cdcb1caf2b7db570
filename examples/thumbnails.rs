//! Writes a thumbnail of each model into a folder. A model that fails does not stop the others.
//!
//! ```sh
//! cargo run --release --example thumbnails -- FOLDER MODEL...
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use triptych::{Background, Renderer, Scene, Settings};

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [folder, models @ ..] = &arguments[..] else {
        eprintln!("usage: thumbnails FOLDER MODEL...");
        return ExitCode::FAILURE;
    };
    if let Err(error) = std::fs::create_dir_all(folder) {
        eprintln!("cannot make {}: {error}", folder.display());
        return ExitCode::FAILURE;
    }
    // One renderer serves every model, so its device and environment map are set up only once.
    let (mut renderer, mut status) = (Renderer::default(), ExitCode::SUCCESS);
    for model in models {
        match thumbnail(&mut renderer, model, folder) {
            Ok(path) => println!("{}", path.display()),
            Err(error) => {
                eprintln!("{error}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

fn thumbnail(renderer: &mut Renderer, model: &Path, folder: &Path) -> triptych::Result<PathBuf> {
    let mut settings = Settings::default();
    settings.size = [256, 256];
    settings.background = Background::Transparent;
    let path = folder.join(model.file_name().unwrap_or_default()).with_added_extension("png");
    renderer.render(&Scene::load(model)?, &settings)?.save(&path)?;
    Ok(path)
}
