//! Translates the shaders' `SHARED` declarations to Rust.
//!
//! ```glsl
//! SHARED const uint TILE = 8;
//! SHARED struct Tonemap {
//!     StorageIndex from;
//!     float weights[TILE];
//! };
//! ```
//!
//! One member to a line. The Rust struct has no padding, so members must be ordered, or padded by
//! hand, to need none under std430; a compile-time assertion names any that is out of place.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Context, Result, bail};

use super::{Layouts, Sources};

#[derive(Hash)]
struct Variable {
    name: String,
    rust_type: String,
}

struct Struct {
    name: String,
    /// The file and line of the declaration.
    location: String,
    members: Vec<Variable>,
}

#[derive(Default)]
pub struct Declarations {
    constants: Vec<(Variable, String)>,
    structs: Vec<Struct>,
}

impl Declarations {
    pub fn read(sources: &Sources) -> Result<Self> {
        Self::read_only(sources, |_| true)
    }

    /// Reads the `SHARED` structs and constants of the shader files whose names pass `filter`.
    pub fn read_only(sources: &Sources, filter: impl Fn(&str) -> bool) -> Result<Self> {
        let mut declarations = Self::default();
        for (name, source) in sources.files.iter().filter(|(name, _)| filter(name)) {
            declarations.read_file(&sources.path_of(name), source)?;
        }
        Ok(declarations)
    }

    fn read_file(&mut self, path: &str, source: &str) -> Result<()> {
        let mut open: Option<Struct> = None;
        for (number, line) in (1..).zip(source.lines()) {
            let location = || format!("{path}:{number}");
            let code = line.split("//").next().unwrap_or_default().trim();
            if let Some(current) = &mut open {
                match code {
                    "" => {}
                    "};" => self.structs.extend(open.take()),
                    _ => current.members.push(variable(code).with_context(location)?),
                }
            } else if let Some(rest) = code.strip_prefix("SHARED struct ") {
                let name = rest.strip_suffix('{').context("expected `{` to end the line");
                let name = name.with_context(location)?.trim().to_owned();
                open = Some(Struct { name, location: location(), members: Vec::new() });
            } else if let Some(rest) = code.strip_prefix("SHARED const ") {
                self.constants.push(constant(rest).with_context(location)?);
            } else if code.starts_with("SHARED ") {
                bail!("{}: only a struct or a const can be SHARED", location());
            }
        }
        match open {
            Some(unclosed) => bail!("{}: expected `}};` on a line of its own", unclosed.location),
            None => Ok(()),
        }
    }

    /// Each declaration's name, and a hash that changes whenever its generated Rust would.
    pub fn fingerprints(&self) -> Vec<(&str, u64)> {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let constants =
            self.constants.iter().map(|constant| (&*constant.0.name, hasher.hash_one(constant)));
        let structs = self
            .structs
            .iter()
            .map(|declared| (&*declared.name, hasher.hash_one(&declared.members)));
        constants.chain(structs).collect()
    }

    /// Generates the Rust source of the `SHARED` constants and structs.
    pub fn to_rust(&self) -> Result<String> {
        let mut rust = String::new();
        for (Variable { name, rust_type }, value) in &self.constants {
            writeln!(rust, "pub const {name}: {rust_type} = {value};")?;
        }
        for Struct { name, members, .. } in &self.structs {
            writeln!(rust, "#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]")?;
            writeln!(rust, "#[repr(C)]\npub struct {name} {{")?;
            for Variable { name, rust_type } in members {
                writeln!(rust, "    pub {name}: {rust_type},")?;
            }
            writeln!(rust, "}}")?;
        }
        Ok(rust)
    }

    /// Compile-time assertions that the Rust structs have the layouts that the SPIR-V gives them.
    pub fn assertions(&self, layouts: &Layouts) -> Result<String> {
        let mut rust = String::new();
        for Struct { name, location, members } in &self.structs {
            let layout = layouts.get(name).with_context(|| {
                format!("{location}: no shader keeps {name} in a buffer or in push constants")
            })?;
            for (index, Variable { name: member, .. }) in (0..).zip(members) {
                let mut offsets = layout.offsets.range((index, 0)..=(index, u32::MAX)).peekable();
                offsets.peek().with_context(|| format!("{location}: {member} has no offset"))?;
                for (_, offset) in offsets {
                    let why = format!("{location}: shaders put {name}.{member} at byte {offset}");
                    assert(&mut rust, &format!("offset_of!({name}, {member}) == {offset}"), &why)?;
                }
            }
            for stride in &layout.strides {
                let why = format!("{location}: shaders pad {name} to {stride} bytes");
                assert(&mut rust, &format!("size_of::<{name}>() == {stride}"), &why)?;
            }
        }
        Ok(rust)
    }
}

fn assert(rust: &mut String, condition: &str, why: &str) -> std::fmt::Result {
    writeln!(rust, "const _: () = assert!({condition}, {why:?});")
}

/// Parses `type name;` or `type name[length];`.
fn variable(code: &str) -> Result<Variable> {
    let bare = code.trim_end_matches(';');
    let Some((glsl_type, name)) = bare.split_once(' ').filter(|_| !bare.contains([',', ';']))
    else {
        bail!("expected one `type name;` on the line");
    };
    let element = match glsl_type {
        "uint" => "u32".to_owned(),
        "int" => "i32".to_owned(),
        "float" => "f32".to_owned(),
        "bool" => bail!("a bool has no layout that the host can rely on; use a uint"),
        "mat3" => "glam::Mat3".to_owned(),
        "mat4" => "glam::Mat4".to_owned(),
        _ => match glsl_type.split_once("vec") {
            Some((kind @ ("" | "i" | "u"), size)) => {
                format!("glam::{}Vec{size}", kind.to_uppercase())
            }
            _ => glsl_type.to_owned(),
        },
    };
    Ok(match name.trim().strip_suffix(']').and_then(|array| array.split_once('[')) {
        Some((name, length)) => Variable {
            name: name.to_owned(),
            rust_type: format!("[{element}; ({length}) as usize]"),
        },
        None => Variable { name: name.trim().to_owned(), rust_type: element },
    })
}

/// Parses `type NAME = value;`. The value must read the same in GLSL and Rust, but for a `u` suffix
/// and the constructors `float[](..)` and `mat3(..)`.
fn constant(code: &str) -> Result<(Variable, String)> {
    let (declared, value) = code.split_once('=').context("expected `type NAME = value;`")?;
    let value = value.trim().trim_end_matches(';').trim_end_matches('u');
    let value = match value.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some(("float[]", items)) => format!("[{items}]"),
        Some(("mat3", items)) => format!("glam::Mat3::from_cols_array(&[{items}])"),
        _ => value.to_owned(),
    };
    Ok((variable(declared.trim())?, value))
}
