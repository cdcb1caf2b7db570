//! Runs the library's work on thread pools that survive `fork`, without the GIL, and passes its warnings on.
//!
//! `rayon`'s global pool is never used: a forked child would inherit it without its threads. Each job has a pool to
//! itself, so that the warnings of its threads are its own, and no job waits inside another.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{OrRaise, name_keywords};

/// How often the caller of a job lets Python handle signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(30);

type Warnings = Arc<Mutex<Vec<String>>>;

/// It is locked only under the GIL, and so never while the process forks.
static POOLS: Mutex<Pools> = Mutex::new(Pools { idle: Vec::new(), threads: 0 });

thread_local! {
    /// The warnings of the job that this thread works for.
    static WARNINGS: OnceCell<Warnings> = const { OnceCell::new() };
}

struct Pools {
    idle: Vec<Pool>,
    /// The number of threads in a pool, or 0 for one on each core.
    threads: usize,
}

struct Pool {
    workers: ThreadPool,
    warnings: Warnings,
    /// The process that has the threads, and how many were asked for.
    key: (u32, usize),
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyfunction]
pub fn set_threads(threads: usize) {
    lock(&POOLS).threads = threads.min(std::thread::available_parallelism().map_or(1, usize::from));
}

/// Runs `job` without the GIL. Its argument becomes true after Ctrl+C, whose exception is raised once it has returned.
pub fn run<T: Send>(
    py: Python,
    job: impl FnOnce(&AtomicBool) -> triptych::Result<T> + Send,
) -> PyResult<T> {
    let (pool, is_interrupted) = (Pool::take()?, &AtomicBool::new(false));
    let outcome = py.detach(|| {
        pool.workers.in_place_scope(|scope| {
            let ((sender, receiver), mut interruption) = (channel(), Ok(()));
            scope.spawn(move |_| _ = sender.send(job(is_interrupted)));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return interruption.map(|()| outcome),
                    // The job has panicked, and the scope passes that on.
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(PyRuntimeError::new_err("the job has failed"));
                    }
                    Err(RecvTimeoutError::Timeout) => {
                        interruption = interruption.and_then(|()| {
                            Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))
                        });
                        is_interrupted.store(interruption.is_err(), Relaxed);
                    }
                }
            }
        })
    });
    let warnings = pool.give_back();
    let outcome = outcome?;
    warn(py, warnings).and_then(|()| outcome.or_raise())
}

/// Runs a short `job` under the GIL, so that no other thread sees what it changes half done.
pub fn run_briefly<T: Send>(
    py: Python,
    job: impl FnOnce() -> triptych::Result<T> + Send,
) -> PyResult<T> {
    let pool = Pool::take()?;
    let outcome = pool.workers.install(job);
    warn(py, pool.give_back()).and_then(|()| outcome.or_raise())
}

fn warn(py: Python, warnings: Vec<String>) -> PyResult<()> {
    let mut seen = HashSet::new();
    for warning in warnings.iter().filter(|&warning| seen.insert(warning)) {
        py.import("triptych._warnings")?.call_method1("warn", (name_keywords(warning),))?;
    }
    Ok(())
}

impl Pool {
    fn take() -> PyResult<Self> {
        static LOGGER: Once = Once::new();
        LOGGER.call_once(|| {
            _ = log::set_logger(&Logger).map(|()| log::set_max_level(log::LevelFilter::Info))
        });
        let mut pools = lock(&POOLS);
        let key = (std::process::id(), pools.threads);
        while let Some(pool) = pools.idle.pop() {
            if pool.key == key {
                return Ok(pool);
            } else if pool.key.0 != key.0 {
                // Its threads are the parent's, and may hold its locks.
                std::mem::forget(pool);
            }
        }
        let warnings = Warnings::default();
        let of_threads = warnings.clone();
        let builder = ThreadPoolBuilder::new()
            .num_threads(key.1)
            // A job's first frames would be on the caller's stack in a Rust program.
            .stack_size(8 << 20)
            .thread_name(|index| format!("triptych-{index}"))
            .start_handler(move |_| WARNINGS.with(|cell| _ = cell.set(of_threads.clone())));
        let workers = builder
            .build()
            .map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))?;
        Ok(Self { workers, warnings, key })
    }

    /// Makes the pool idle, and returns its job's warnings.
    fn give_back(self) -> Vec<String> {
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        lock(&POOLS).idle.push(self);
        warnings
    }
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("triptych")
    }

    fn log(&self, record: &log::Record) {
        let is_warning = record.level() <= log::Level::Warn;
        WARNINGS.with(|cell| match cell.get() {
            _ if !self.enabled(record.metadata()) => {}
            Some(warnings) if is_warning => lock(warnings).push(record.args().to_string()),
            // A driver's threads belong to no job, and what shaders print is no warning.
            _ if is_warning || record.target() == "triptych::printf" => {
                eprintln!("{}", record.args())
            }
            _ => {}
        });
    }

    fn flush(&self) {}
}
