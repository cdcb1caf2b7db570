//! Skies: the built-in one, and those read from files.
