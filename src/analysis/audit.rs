//! The public entry to the SPIR-V audit.

use triptych_base::error::{Classify, ErrorKind, Result};
use triptych_spirv::{Finding, Module, audit, words_of};

/// Audits a binary SPIR-V module, from any compiler, for descriptor indexing that may be non-uniform
/// and is not decorated `NonUniform`. Returns every violation, in instruction order; none proves the
/// module sound.
///
/// # Errors
///
/// If the module is damaged, or has control flow that Vulkan does not allow.
pub fn audit_spirv(module: &[u8]) -> Result<Vec<Finding>> {
    words_of(module).and_then(|words| audit(&Module::read(&words)?)).or_kind(ErrorKind::InvalidData)
}
