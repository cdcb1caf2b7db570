//! The MTL parser. No fault in an MTL file makes its model fail to load.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use glam::{DVec3, Vec2, Vec3};

use crate::text::{self, Lines, Words};
use crate::{Folder, Warnings};

#[derive(Default)]
pub(super) struct Library {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
    by_lower_case: HashMap<String, usize>,
    /// Whether an MTL file could not be read, which explains any missing material.
    pub is_incomplete: bool,
    /// The path of every map, including the kinds that are not rendered.
    pub images: HashSet<String>,
}

/// One material, as its `newmtl` block gives it.
#[derive(Default)]
pub(super) struct Entry {
    /// Whether Blender wrote the file. Blender has its own mapping from roughness to `Ns`.
    pub is_from_blender: bool,
    pub diffuse: Option<Vec3>,
    pub specular: Option<Vec3>,
    pub emissive: Option<Vec3>,
    pub shininess: Option<f32>,
    pub roughness: Option<f32>,
    pub metallic: Option<f32>,
    pub opacity: Option<f32>,
    pub transparency: Option<f32>,
    pub diffuse_map: Option<MapEntry>,
    pub emissive_map: Option<MapEntry>,
    pub roughness_map: Option<MapEntry>,
    pub metallic_map: Option<MapEntry>,
    pub opacity_map: Option<MapEntry>,
    pub normal_map: Option<MapEntry>,
    pub bump_map: Option<MapEntry>,
}

pub(super) struct MapEntry {
    /// The image's path, relative to the model's folder.
    pub file: String,
    pub offset: Vec2,
    pub scale: Vec2,
    pub bump_scale: f32,
    pub clamps: bool,
}

impl Library {
    pub fn read(statements: &[String], folder: &Folder, warnings: &Warnings) -> Self {
        let (mut library, mut seen) = (Self::default(), HashSet::new());
        for statement in statements.iter().filter(|name| !name.is_empty() && seen.insert(*name)) {
            // The format separates names with spaces, but exporters put spaces in names.
            let parts =
                Vec::from_iter(statement.split_whitespace().map(|part| part.trim_matches('"')));
            let is_list = parts.iter().all(|part| part.to_lowercase().ends_with(".mtl"));
            for name in if is_list { parts } else { vec![&**statement] } {
                if let Err(error) = library.read_file(name, folder, warnings) {
                    warnings.add(format!("material library {name:?} is left out: {error:#}"));
                    library.is_incomplete = true;
                }
            }
        }
        library
    }

    /// Reads the MTL file that has the model's name, if no material has been found otherwise.
    /// Renaming a model and its MTL file leaves the old name in `mtllib`.
    pub fn fall_back_on_model_name(&mut self, folder: &Folder, warnings: &Warnings) {
        let name = format!("{}.mtl", folder.model_stem);
        if self.entries.is_empty()
            && folder.locate(&name).is_ok_and(|path| path.is_file())
            && self.read_file(&name, folder, warnings).is_ok()
            && !self.entries.is_empty()
        {
            warnings.add(format!("no mtllib leads to a material, so {name:?} is read instead"));
            self.is_incomplete = false;
        }
    }

    fn read_file(&mut self, name: &str, folder: &Folder, warnings: &Warnings) -> Result<()> {
        self.add(name, &text::strip_bom(&folder.read(name)?)?, warnings);
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let found = self.by_name.get(name).or_else(|| self.by_lower_case.get(&name.to_lowercase()));
        found.map(|&index| &self.entries[index])
    }

    pub fn only_name(&self) -> Option<&str> {
        self.by_name.keys().next().filter(|_| self.entries.len() == 1).map(String::as_str)
    }

    fn add(&mut self, file: &str, text: &[u8], warnings: &Warnings) {
        let subfolder = &file[..file.rfind(['/', '\\']).map_or(0, |slash| slash + 1)];
        let is_from_blender = text.starts_with(b"# Blender");
        let (mut lines, first) = (Lines::new(text), self.entries.len());
        while let Some(mut words) = lines.next() {
            let keyword = words.next().unwrap_or_default().to_ascii_lowercase();
            if let b"bump" | b"decal" | b"disp" | b"norm" | b"refl" | [b'm', b'a', b'p', b'_', ..] =
                &keyword[..]
            {
                self.images.extend(MapEntry::read(words.clone(), subfolder).map(|map| map.file));
            }
            if keyword == b"newmtl" {
                let (name, index) = (words.name(), self.entries.len());
                self.by_lower_case.entry(name.to_lowercase()).or_insert(index);
                self.by_name.entry(name).or_insert(index);
                self.entries.push(Entry { is_from_blender, ..Entry::default() });
            } else if let Some(entry) = self.entries[first..].last_mut()
                && let Err(error) = entry.statement(&keyword, words, subfolder)
            {
                warnings.add(format!("line {} of {file:?} is left out: {error}", lines.number));
            }
        }
        if self.entries.len() == first && Lines::new(text).any(|line| !line.0.starts_with(b"#")) {
            warnings.add(format!("material library {file:?} is left out: it has no \"newmtl\""));
            self.is_incomplete = true;
        }
    }
}

impl Entry {
    fn statement(&mut self, keyword: &[u8], words: Words, subfolder: &str) -> Result<()> {
        let values = || words.without_comment();
        let scalar = || finite(values().number()?).map(Some);
        let map = || MapEntry::read(words.clone(), subfolder).map(Some);
        match keyword {
            b"kd" => self.diffuse = Some(color(values())?),
            b"ks" => self.specular = Some(color(values())?),
            b"ke" => self.emissive = Some(color(values())?),
            b"ns" => self.shininess = scalar()?,
            b"pr" => self.roughness = scalar()?,
            b"pm" => self.metallic = scalar()?,
            b"d" => self.opacity = scalar()?,
            b"tr" => self.transparency = scalar()?,
            b"map_kd" => self.diffuse_map = map()?,
            b"map_ke" => self.emissive_map = map()?,
            b"map_pr" => self.roughness_map = map()?,
            b"map_pm" => self.metallic_map = map()?,
            b"map_d" => self.opacity_map = map()?,
            b"norm" | b"map_kn" => self.normal_map = map()?,
            b"bump" | b"map_bump" => self.bump_map = map()?,
            _ => {}
        }
        Ok(())
    }
}

fn finite(value: f64) -> Result<f32> {
    ensure!((value as f32).is_finite(), "{value} is not a finite number");
    Ok(value as f32)
}

/// Parses a colour. One number alone is a grey.
fn color(mut words: Words) -> Result<Vec3> {
    let red = words.number()?;
    let [green, blue] = if words.rest().is_empty() { [red; 2] } else { words.numbers()? };
    let color = DVec3::new(red, green, blue).as_vec3();
    ensure!(color.is_finite(), "the colour is not finite");
    Ok(color.max(Vec3::ZERO))
}

impl MapEntry {
    /// Parses a map statement: options, and then a file name that may hold spaces.
    fn read(mut words: Words, subfolder: &str) -> Result<Self> {
        let (mut offset, mut scale, mut bump_scale, mut clamps) =
            (Vec2::ZERO, Vec2::ONE, 1.0, false);
        let pair = |words: &mut Words, default: f64| {
            let [u, v, _] = [(); 3].map(|()| words.optional_number().unwrap_or(default));
            anyhow::Ok(Vec2::new(finite(u)?, finite(v)?))
        };
        let name = loop {
            let name = words.name();
            match words.next().context("it names no file")? {
                b"-o" => offset = pair(&mut words, 0.0)?,
                b"-s" => scale = pair(&mut words, 1.0)?,
                b"-bm" => bump_scale = finite(words.number()?)?,
                b"-clamp" => clamps = words.next() == Some(b"on"),
                b"-t" | b"-mm" | b"-boost" | b"-texres" => _ = pair(&mut words, 0.0)?,
                b"-blendu" | b"-blendv" | b"-cc" | b"-imfchan" | b"-type" | b"-colorspace" => {
                    words.next();
                }
                _ => break name,
            }
        };
        let is_absolute = name.starts_with(['/', '\\']) || name.contains(':');
        let file = if is_absolute { name } else { format!("{subfolder}{name}") };
        Ok(Self { file, offset, scale, bump_scale, clamps })
    }
}
