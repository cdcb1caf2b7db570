//! The library's public error type. Inside the crates, errors are `anyhow`'s, and [`Classify`]
//! gives them a kind.

use std::{fmt, io};

use strum::VariantArray;

use crate::memory::OutOfMemory;

/// An error: a [kind](Error::kind), and a message that names the file or the setting, and the
/// cause.
///
/// A setting is named by its path, as in `Settings::lod_error`. The wording may change between
/// releases.
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, an argument or a handle is out of range, or contradicts another.
    InvalidInput,
    /// A file does not exist.
    NotFound,
    /// A file could not be read or written.
    Io,
    /// A file is damaged, is past a limit, or holds something else than it should.
    InvalidData,
    /// This machine cannot do what is asked: it lacks a driver, a feature or a layer.
    Unsupported,
    /// The work does not fit in the memory of the host or of the device.
    OutOfMemory,
    /// The Vulkan device failed or was lost, or validation reported a message.
    Device,
}

/// A result with this library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The error's category, which unlike its message stays the same between releases.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Makes an error of the given kind, which it keeps when wrapped in an `anyhow` error.
pub fn error(kind: ErrorKind, message: impl fmt::Display) -> Error {
    Error { kind, message: format!("{message:#}") }
}

/// The error of parsing a name that no variant of the enum `T` has.
pub fn unknown_name<T: VariantArray + fmt::Display>(text: &str) -> Error {
    let names: Vec<_> = T::VARIANTS.iter().map(T::to_string).collect();
    error(ErrorKind::InvalidInput, format_args!("{text:?} is none of {}", names.join(", ")))
}

/// Converts an internal result to a public one.
pub trait Classify<T> {
    /// Gives the error this kind, unless one of its causes already has a kind.
    fn or_kind(self, kind: ErrorKind) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> Classify<T> for Result<T, E> {
    fn or_kind(self, kind: ErrorKind) -> Result<T> {
        self.map_err(Into::into)
            .map_err(|cause| error(cause.chain().find_map(kind_of).unwrap_or(kind), cause))
    }
}

fn kind_of(cause: &(dyn std::error::Error + 'static)) -> Option<ErrorKind> {
    // A decoder's `io::Error` has no code from the system, and is about the data.
    match cause.downcast_ref::<io::Error>().filter(|error| error.raw_os_error().is_some()) {
        Some(error) if error.kind() == io::ErrorKind::NotFound => Some(ErrorKind::NotFound),
        Some(_) => Some(ErrorKind::Io),
        None if cause.is::<OutOfMemory>() => Some(ErrorKind::OutOfMemory),
        None => cause.downcast_ref().map(Error::kind),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    /// Prints the same message as `Display`, since `main` and `unwrap` use `Debug`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
