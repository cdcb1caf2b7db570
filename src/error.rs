//! The library's public error type. Inside the crate, errors are `anyhow`'s.

use std::fmt;

/// An error, as a message that names the file or the setting, and the cause.
///
/// A setting is named by its flag: `--lod-error` is [`Settings::lod_error`](crate::Settings).
/// The wording may change between releases.
pub struct Error(anyhow::Error);

/// A result with this library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl fmt::Debug for Error {
    /// Prints the same message as `Display`, since `main` and `unwrap` use `Debug`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
