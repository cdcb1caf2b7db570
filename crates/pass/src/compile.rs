//! Compiles one stage of a pass from GLSL or Slang, with `glslc` or `slangc`.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{fs, path};

use anyhow::{Result, anyhow};
use triptych_spirv::glsl::external::{NotInstalled, glslc, run};
use triptych_spirv::{GENERATED_FILE, Module, words_of};

use crate::description::{Block, PassDescription, PassKind};
use crate::library::{Library, prepare};
use crate::prelude::prelude;
use crate::schema::{Stage, Use};
use crate::source::{Source, read_text};

/// The stems of the files that the compiler is given: the user's text, and the generated code around it.
pub const USER: &str = "triptych_user";
pub const GENERATED: &str = "triptych_generated";

/// The side of the workgroup of a [`PassKind::Pixels`].
const PIXEL_GROUP: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Glsl,
    Slang,
}

pub struct Job<'a> {
    pub language: Language,
    pub source: &'a Source,
    /// The folder in which the file's includes and imports are looked for.
    pub folder: &'a Path,
    pub library: Library<'a>,
    pub block: &'a Block,
    pub pass: &'a PassDescription,
    pub stage: Stage,
}

impl Job<'_> {
    /// Returns the module, in which the files have the names that the user knows them by.
    pub fn run(&self) -> Result<Vec<u32>> {
        let scratch = tempfile::tempdir()?;
        let mut command = match self.language {
            Language::Glsl => self.write_glsl(scratch.path())?,
            Language::Slang => self.write_slang(scratch.path())?,
        };
        command.current_dir(scratch.path()).arg("-I").arg(path::absolute(self.folder.join("."))?);
        command.arg(format!("-D{}=1", self.stage.to_string().to_uppercase()));
        command.args(self.pass.name.iter().map(|name| format!("-DPASS_{name}=1")));
        match run(command.args(["-o", "module.spv"])) {
            Ok(warnings) => self
                .reword(&warnings)
                .lines()
                .for_each(|line| log::warn!("{}", line.replacen(" warning:", "", 1))),
            Err(error) if error.is::<NotInstalled>() => {
                return Err(error.context(self.source.path.clone()));
            }
            Err(error) => return Err(anyhow!(self.reword(&error.to_string()))),
        }
        let words = words_of(&fs::read(scratch.path().join("module.spv"))?)?;
        Ok(Module::read(&words)?.with_sources(&words, |file| {
            match file.rsplit(['/', '\\']).next()?.split('.').next()? {
                USER => Some((&self.source.path, &self.source.text)),
                stem if stem.starts_with(GENERATED) => Some((GENERATED_FILE, "")),
                _ => None,
            }
        }))
    }

    fn write_glsl(&self, folder: &Path) -> Result<Command> {
        let mut text = String::from("#version 460\n#extension GL_EXT_debug_printf : enable\n");
        text +=
            if self.block.uses(Use::Rays) { "#extension GL_EXT_ray_query : require\n" } else { "" };
        text += if self.stage == Stage::Mesh {
            "#extension GL_EXT_mesh_shader : require\n"
        } else {
            ""
        };
        text += &(prepare(&prelude(self.block, self.pass), self.library, "glsl")
            + &format!("#include \"{USER}.glsl\"\n"));
        text += &self.pixel_main(&format!("layout(local_size_x = {PIXEL_GROUP}, local_size_y = {PIXEL_GROUP}) in;\nvoid main()"), "ivec2", "gl_GlobalInvocationID");
        fs::write(folder.join(format!("{GENERATED}.glsl")), text)?;
        // An included file cannot have a version.
        let lines = self
            .source
            .text
            .lines()
            .map(|line| if line.trim_start().starts_with("#version") { "" } else { line });
        fs::write(
            folder.join(format!("{USER}.glsl")),
            String::from_iter(lines.flat_map(|line| [line, "\n"])),
        )?;
        // The driver optimises. Until then each call keeps its line, for messages and for RenderDoc.
        let mut command = glslc();
        command.arg(format!("-fshader-stage={}", self.stage)).arg(format!("{GENERATED}.glsl"));
        command.arg("-I").arg(self.copy_includes(folder)?);
        Ok(command)
    }

    /// Copies the included files as plain UTF-8, since `glslc` refuses a byte-order mark. The copies keep their
    /// places relative to each other. Returns the folder that stands for the pass file's.
    fn copy_includes(&self, folder: &Path) -> Result<PathBuf> {
        let copy_of = |path: &Path| {
            let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
            folder.join("includes").join(PathBuf::from_iter(names))
        };
        let own = copy_of(&self.folder.join(".").canonicalize()?);
        fs::create_dir_all(&own)?;
        for path in &self.source.includes {
            let (copy, name) =
                (copy_of(path), path.display().to_string().replace(['\\', '"'], "/"));
            fs::create_dir_all(copy.parent().unwrap_or(folder))?;
            fs::write(copy, format!("#line 1 \"{name}\"\n{}", read_text(path)?))?;
        }
        Ok(own)
    }

    fn write_slang(&self, folder: &Path) -> Result<Command> {
        let prelude = prepare(&prelude(self.block, self.pass), self.library, "slang");
        fs::write(
            folder.join(format!("{GENERATED}_prelude.slang")),
            format!("#version 460\n{prelude}"),
        )?;
        fs::write(folder.join(format!("{USER}.slang")), &self.source.text)?;
        let main = self.pixel_main(&format!("[numthreads({PIXEL_GROUP}, {PIXEL_GROUP}, 1)]\nvoid main(uint3 id: SV_DispatchThreadID)"), "int2", "id");
        fs::write(
            folder.join(format!("{GENERATED}.slang")),
            format!("import {GENERATED}_prelude;\n#include \"{USER}.slang\"\n{main}"),
        )?;
        let entry = if self.stage == Stage::Compute {
            "main".into()
        } else {
            format!("{}_main", self.stage)
        };
        let mut command = Command::new("slangc");
        command.arg(format!("{GENERATED}.slang")).args([
            "-entry",
            &entry,
            "-stage",
            &self.stage.to_string(),
        ]);
        // The optimiser is a library that not every distribution of Slang has. The warnings are of aliased
        // bindings, and of capabilities beyond the profile. Slang calls a GLSL matrix's columns its rows.
        command.args(
            "-target spirv -profile spirv_1_5 -O0 -g1 -matrix-layout-row-major -warnings-disable 39001,41012".split(' '),
        );
        Ok(command)
    }

    /// The `main` that calls the function of a [`PassKind::Pixels`]. Any other kind has its own.
    fn pixel_main(&self, signature: &str, ivec2: &str, id: &str) -> String {
        let (PassKind::Pixels, function, image) =
            (self.pass.kind, self.pass.function(), &self.pass.writes[0].name)
        else {
            return String::new();
        };
        format!(
            "{signature} {{\n    {ivec2} tp_pixel = {ivec2}({id}.xy);\n    if (tp_is_in_target(tp_pixel)) store_{image}(tp_pixel, {function}(tp_pixel));\n}}\n"
        )
    }
}
