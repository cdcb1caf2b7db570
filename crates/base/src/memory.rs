//! Refuses work that would not fit in memory, before anything is allocated for it.
//!
//! A failed allocation aborts the process, and a cgroup's OOM killer ends it without any allocation
//! failing. So each step that needs much memory first calls [`reserve`] with an upper bound.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use bytesize::ByteSize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Bytes kept free for allocations that are too small to reserve.
const HEADROOM: u64 = 32 << 20;

/// Bytes that may still be reserved before free memory is queried again. The lock is held while a
/// reservation is made, so that two threads do not both count on the same free bytes.
static CREDIT: Mutex<u64> = Mutex::new(HEADROOM / 4);
/// Bytes of the live reservations, by [`Kind`].
static RESERVED: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Heap memory, reserved while a step allocates so that other threads do not count on it too.
    Heap,
    /// Device memory in host RAM, reserved for its whole life. Drivers map it as shared memory,
    /// which a cgroup's resident size leaves out and the data limit does not cover.
    Device,
}

/// An amount of memory that other reservations treat as taken until this is dropped.
pub struct Reservation {
    bytes: u64,
    kind: Kind,
}

/// The error of a reservation that does not fit in the free memory.
#[derive(Debug)]
pub struct OutOfMemory {
    step: String,
    needed: u64,
    free: u64,
    limit: &'static str,
}

/// Reserves `bytes` of heap memory, or fails if they are not free. `step` names the work in the
/// error, as in "decoding 60 textures".
pub fn reserve(bytes: u64, step: impl fmt::Display) -> Result<Reservation, OutOfMemory> {
    Reservation::new(bytes, Kind::Heap, step)
}

/// Reserves device memory that lies in host RAM. The reservation must live as long as the memory.
pub fn reserve_for_device(bytes: u64, step: impl fmt::Display) -> Result<Reservation, OutOfMemory> {
    Reservation::new(bytes, Kind::Device, step)
}

/// Appends to `list`, or fails if there is no memory for it to grow. `items` names the elements in
/// the error, as in "vertices".
#[inline]
pub fn push<T>(list: &mut Vec<T>, item: T, items: &str) -> Result<(), OutOfMemory> {
    if list.len() == list.capacity() {
        grow(list, items)?;
    }
    list.push(item);
    Ok(())
}

/// Doubles the capacity of `list`, if there is memory for that.
#[cold]
pub fn grow<T>(list: &mut Vec<T>, items: &str) -> Result<(), OutOfMemory> {
    let (length, spare) = (list.len(), (2 * list.capacity()).max(4) - list.len());
    // The allocator may copy the list, and so hold it twice.
    let bytes = ((length + spare) * size_of::<T>()) as u64;
    let _reservation = reserve(bytes, format_args!("holding over {length} {items}"))?;
    list.reserve_exact(spare);
    Ok(())
}

impl Reservation {
    fn new(bytes: u64, kind: Kind, step: impl fmt::Display) -> Result<Self, OutOfMemory> {
        let mut credit = CREDIT.lock().unwrap_or_else(PoisonError::into_inner);
        if bytes <= *credit {
            *credit -= bytes;
        } else {
            let (free, limit) = tightest_limit(kind);
            let free = free.saturating_sub(RESERVED[Kind::Heap as usize].load(Relaxed) + HEADROOM);
            let Some(left) = free.checked_sub(bytes) else {
                return Err(OutOfMemory { step: step.to_string(), needed: bytes, free, limit });
            };
            // Other processes take memory too, so only a part of what is left is trusted. A device
            // reservation has not looked at every limit.
            *credit = if kind == Kind::Heap { left / 4 } else { 0 };
        }
        RESERVED[kind as usize].fetch_add(bytes, Relaxed);
        Ok(Self { bytes, kind })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        RESERVED[self.kind as usize].fetch_sub(self.bytes, Relaxed);
    }
}

/// The free bytes under the tightest memory limit, and a phrase that names that limit in errors.
fn tightest_limit(kind: Kind) -> (u64, &'static str) {
    let mut limits = system_limits().unwrap_or_default();
    limits.extend(resource_limits(kind).unwrap_or_default());
    limits.into_iter().min().unwrap_or((u64::MAX, "at all"))
}

/// The free memory of the machine and of the process's cgroup. The page cache counts as free.
fn system_limits() -> Option<Vec<(u64, &'static str)>> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let (own, nothing) = (ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing());
    system.refresh_processes_specifics(own, false, nothing.without_tasks());
    // Without /proc, every figure is zero.
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    let mut limits = vec![(system.available_memory() + system.free_swap(), "on this machine")];
    let cgroup = system.process(pid).and_then(|process| process.cgroup_limits());
    if let Some(cgroup) =
        cgroup.or_else(|| system.cgroup_limits()).filter(|cgroup| cgroup.total_memory < total)
    {
        let used = cgroup.rss + RESERVED[Kind::Device as usize].load(Relaxed);
        limits.push((
            cgroup.total_memory.saturating_sub(used),
            "under the container's (cgroup) limit",
        ));
    }
    Some(limits)
}

/// The free memory under `RLIMIT_AS` and `RLIMIT_DATA`.
#[cfg(target_os = "linux")]
fn resource_limits(kind: Kind) -> Option<Vec<(u64, &'static str)>> {
    use rustix::process::{Resource, getrlimit};

    let statm = std::fs::read_to_string("/proc/self/statm").ok()?;
    // proc(5) has the pages of the address space in field 0, and those of data in field 5.
    let free = |resource, field: usize, name| {
        let pages: u64 = statm.split_whitespace().nth(field)?.parse().ok()?;
        let used = pages * rustix::param::page_size() as u64;
        Some((getrlimit(resource).current?.saturating_sub(used), name))
    };
    let data = free(Resource::Data, 5, "under the process's data limit (ulimit -d)");
    let space = free(Resource::As, 0, "under the process's address space limit (ulimit -v)");
    Some(space.into_iter().chain(data.filter(|_| kind == Kind::Heap)).collect())
}

#[cfg(not(target_os = "linux"))]
fn resource_limits(_: Kind) -> Option<Vec<(u64, &'static str)>> {
    None
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, limit, .. } = self;
        let [needed, free] = [self.needed, self.free].map(|bytes| ByteSize(bytes).display().si());
        write!(f, "{step} needs {needed} of memory, and only {free} is free {limit}")
    }
}

impl std::error::Error for OutOfMemory {}
