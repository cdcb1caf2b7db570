//! Parsers for the values of flags.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

use crate::{Background, Pipeline, Sky, Sun};

/// A parser for an enum's variant names, which `--help` and completions list.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Display + FromStr<Err = crate::Error> + Clone + Send + Sync,
{
    let value =
        |variant: &T| PossibleValue::new(variant.to_string()).help(variant.get_documentation());
    PossibleValuesParser::new(T::VARIANTS.iter().map(value)).try_map(|name| name.parse::<T>())
}

pub fn sky(text: &Path) -> Sky {
    match text.to_str() {
        Some("studio") => Sky::Studio,
        Some("none") => Sky::None,
        _ => Sky::File(text.into()),
    }
}

fn numbers<T: std::str::FromStr, const N: usize>(
    text: &str,
    separators: &[char],
) -> Option<[T; N]> {
    let parts = text.split(separators).map(|part| part.trim().parse().ok());
    parts.collect::<Option<Vec<T>>>()?.try_into().ok()
}

pub fn three_pipelines(text: &str) -> Result<[Pipeline; 3], &'static str> {
    let named = text.split(',').map(|name| name.trim().parse().ok());
    let named = named.collect::<Option<Vec<Pipeline>>>().and_then(|named| named.try_into().ok());
    named.ok_or("expected three pipelines, as in compute,mesh,rt")
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite())
        .ok_or("expected seconds, as in 1.5")
}

/// The value of `--exposure`.
#[derive(Clone, Copy, PartialEq)]
pub enum Exposure {
    Stops(f32),
    Auto,
}

pub fn exposure(text: &str) -> Result<Exposure, &'static str> {
    match text {
        "auto" => Ok(Exposure::Auto),
        _ => text.parse().map(Exposure::Stops).or(Err("expected stops, as in -1.5, or auto")),
    }
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    text.strip_suffix('%').unwrap_or(text).parse().or(Err("expected a percentage, as in 5"))
}

pub fn vector(text: &str) -> Result<[f64; 3], &'static str> {
    numbers(text, &[',']).ok_or("expected three numbers, as in 0,1.5,-4")
}

pub fn sun(text: &str) -> Result<Sun, &'static str> {
    let with_irradiance =
        |[azimuth, elevation, irradiance]: [f32; 3]| Sun { azimuth, elevation, irradiance };
    (numbers(text, &[',']).map(|[azimuth, elevation]| Sun::new(azimuth, elevation)))
        .or_else(|| numbers(text, &[',']).map(with_irradiance))
        .ok_or("expected an azimuth, an elevation and perhaps an irradiance, as in -40,55 or -40,55,10")
}

pub fn size(text: &str) -> Result<[u32; 2], &'static str> {
    numbers(text, &['x', 'X', '×'])
        .ok_or("expected a width and a height from 1 to 16384, as in 1280x720")
}

/// The value of `--background`.
#[derive(Clone)]
pub enum BackgroundArg {
    Background(Background),
    Photo(PathBuf),
}

pub fn background(text: &str) -> Result<BackgroundArg, &'static str> {
    let ending = Path::new(text).extension().unwrap_or_default().to_string_lossy();
    let names_a_file =
        Path::new(text).is_file() || !ending.is_empty() && ending.chars().all(char::is_alphabetic);
    match text.parse() {
        Ok(background) => Ok(BackgroundArg::Background(background)),
        Err(_) if names_a_file => Ok(BackgroundArg::Photo(text.into())),
        Err(_) => Err(
            "expected an opaque colour such as '#ffffff' or white, env, transparent, or a photo's file",
        ),
    }
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_normal() && *number > 0.0)
        .ok_or("expected a number above 0")
}

pub fn intrinsics(text: &str) -> Result<[f64; 4], &'static str> {
    numbers(text, &[',']).ok_or("expected fx, fy, cx and cy in pixels, as in 600,600,320,240")
}

/// Parses a matrix row by row, and returns its columns.
pub fn matrix(text: &str) -> Result<[[f64; 4]; 4], &'static str> {
    let rows: Option<[f64; 16]> =
        numbers(text, &[',']).or_else(|| numbers(&format!("{text},0,0,0,1"), &[',']));
    let rows =
        rows.ok_or("expected 12 or 16 numbers, row by row, as in 1,0,0,0,0,1,0,0,0,0,1,5")?;
    Ok(std::array::from_fn(|column| std::array::from_fn(|row| rows[4 * row + column])))
}
