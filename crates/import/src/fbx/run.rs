//! Runs ufbx within reserved memory, and words its errors.

use anyhow::{Result, bail, ensure};
use triptych_base::memory;
use ufbx::{AllocatorOpts, ErrorType};

use crate::limits;

/// Calls `work` with ufbx's two allocators, for a file of `length` bytes. `step` names it in errors.
///
/// What a file needs is not known beforehand, as its arrays are compressed. So the work starts
/// again with three times the memory whenever it runs out, which at most doubles its time.
pub(super) fn within_memory<T>(
    length: usize,
    step: &str,
    work: impl Fn([AllocatorOpts; 2]) -> Result<T, Box<ufbx::Error>>,
) -> Result<T> {
    let limit = limits::unpacked_bytes(length);
    let mut bytes = (8 << 20) + 6 * length as u64;
    loop {
        let _reservation = memory::reserve(2 * bytes, step)?;
        let allocator = || AllocatorOpts { memory_limit: bytes as usize, ..Default::default() };
        let error = match work([allocator(), allocator()]) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        match error.type_ {
            ErrorType::MemoryLimit => {
                ensure!(bytes < limit, "{step} takes over {limit} bytes, the limit for its size");
                bytes = limit.min(3 * bytes);
            }
            ErrorType::TruncatedFile | ErrorType::EmptyFile => bail!("the file is truncated"),
            ErrorType::Unknown => {
                bail!("the FBX data is truncated, or has a malformed value, a bad index or a cycle")
            }
            _ => bail!("the FBX data cannot be read: {}", error.description),
        }
    }
}
