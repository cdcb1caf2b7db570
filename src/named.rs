//! Enums whose variants have a name on the command line.
//!
//! The enums are public, so deriving `clap::ValueEnum` would put clap's version in the API.

use anyhow::anyhow;

use crate::{Error, Result};

pub trait Named: Copy + PartialEq + Send + Sync + 'static {
    const VARIANTS: &[Self];

    fn name(self) -> &'static str;

    /// The variant's doc comment, for `--help`.
    fn help(self) -> &'static str;

    fn parse(text: &str) -> Result<Self> {
        Self::VARIANTS.iter().copied().find(|variant| variant.name() == text).ok_or_else(|| {
            let names: Vec<_> = Self::VARIANTS.iter().map(|variant| variant.name()).collect();
            Error::new(anyhow!("{text:?} is none of {}", names.join(", ")))
        })
    }
}

/// Declares an enum whose variants are written `Variant = "name"`, with `Display` and `FromStr`.
macro_rules! named {
    (
        $(#[$attribute:meta])*
        pub enum $type:ident {
            $(#[doc = $help:literal] $(#[$marker:meta])* $variant:ident = $name:literal,)*
        }
    ) => {
        $(#[$attribute])*
        pub enum $type {
            $(#[doc = $help] $(#[$marker])* $variant,)*
        }

        impl $crate::named::Named for $type {
            const VARIANTS: &[Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            fn help(self) -> &'static str {
                match self { $(Self::$variant => $help.trim()),* }
            }
        }

        impl std::fmt::Display for $type {
            /// Writes the name that the command line uses.
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::named::Named::name(*self))
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            /// Parses the name that the command line uses.
            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::named::Named::parse(text)
            }
        }
    };
}
pub(crate) use named;
