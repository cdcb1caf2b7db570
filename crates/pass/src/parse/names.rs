//! The names that a block gives to its passes, parameters, images and textures.

use anyhow::{Error, Result};
use strum::VariantArray;
use triptych_picture::Aov;

use crate::description::Named;
use crate::library::is_identifier;
use crate::schema::Name;
use crate::source::Source;

/// Refuses a name that cannot be part of an identifier in a shader.
pub fn check_identifier(source: &Source, name: &Name) -> Result<()> {
    let text = name.get_ref();
    let is_valid =
        text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(is_identifier);
    require!(
        is_valid && text.len() <= 64,
        source,
        name.span().start,
        "{text:?} must be a letter, and then up to 63 letters, digits or _"
    );
    Ok(())
}

pub fn named<T>(source: &Source, name: &Name, what: T) -> Named<T> {
    Named { name: name.get_ref().clone(), place: source.place(name.span().start), what }
}

/// The error of reading an image that is neither an AOV nor one of `others`.
pub fn unknown_image(
    name: &str,
    others: impl IntoIterator<Item = impl std::fmt::Display>,
) -> Error {
    let choices = Aov::VARIANTS
        .iter()
        .map(|aov| format!("`{aov}`"))
        .chain(others.into_iter().map(|name| format!("`{name}`")));
    anyhow::anyhow!(
        "no earlier pass writes `{name}`; expected one of {}",
        Vec::from_iter(choices).join(", ")
    )
}
