//! Running a graph: resources, descriptors, barriers, labels and timestamps.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ash::vk;
use bytemuck::Pod;

use super::entry::{Backing, Entry};
use super::model::{Declarations, Plan};
use super::record::{PassTime, RecordContext, Resources};
use super::transient::Transients;
use super::{Description, Graph, Readback, check};
use crate::gpu::{
    Buffer, Commands, Device, GuardedFrame, Location, Pipelines, Queries, SubmissionIndex,
};

/// How many earlier graphs the hazard checker replays before each new one. The viewer runs two for
/// each frame.
const CHECKED_GRAPHS: usize = 2;

/// Runs render graphs one after another, and caches pipelines and transient resources between them.
pub struct Executor {
    pub pipelines: Pipelines,
    transients: Transients,
    /// The last graphs, oldest first, kept for the hazard checker while validation is on.
    previous: VecDeque<(Declarations, Plan)>,
}

/// A frame in flight.
pub struct Submitted {
    device: Arc<Device>,
    submission: SubmissionIndex,
    host_buffers: Vec<Option<Buffer>>,
    timestamps: Option<Queries>,
    guard: Option<GuardedFrame>,
    /// The passes that were not culled. Their times are zero until the timestamps are read.
    passes: Vec<PassTime>,
    host_times: Vec<PassTime>,
}

/// A completed frame's readbacks and timings.
pub struct Finished {
    host_buffers: Vec<Option<Buffer>>,
    /// The time of each pass; empty on a device without timestamp queries.
    pub times: Vec<PassTime>,
    /// The report of a bad descriptor index in a guarded shader, after which the device is still sound.
    pub fault: Option<anyhow::Error>,
}

impl Executor {
    pub fn new(device: &Arc<Device>) -> Self {
        Self {
            pipelines: Pipelines::new(device),
            transients: Transients::default(),
            previous: VecDeque::new(),
        }
    }

    /// Plans a graph without running it, and describes its passes, barriers and memory.
    pub fn describe(&mut self, mut graph: Graph) -> Result<Description> {
        let plan = self.plan(&mut graph)?;
        Ok(Description::new(&graph, &plan))
    }

    pub fn submit(&mut self, mut graph: Graph) -> Result<Submitted> {
        let plan = self.plan(&mut graph)?;
        let Graph {
            device,
            declared,
            entries,
            mut records,
            host_times,
            semaphores,
            is_guarded,
            ..
        } = graph;
        let host_buffers = (declared.resources.iter().zip(&entries))
            .map(|(resource, entry)| host_buffer(device, &resource.name, entry))
            .collect::<Result<Vec<_>>>()?;
        let resources = Resources {
            entries: &entries,
            transients: if plan.pools.is_empty() { &[] } else { self.transients.objects() },
            host_buffers: &host_buffers,
        };
        resources.write_descriptors();
        let guard = is_guarded.then(|| self.pipelines.guard()?.frame()).transpose()?;

        let timestamps = Queries::timestamps(device, plan.steps.len() as u32 + 1)?;
        let mut query_indices = 0..;
        let mut write_timestamp = |commands: &mut Commands| {
            timestamps
                .iter()
                .zip(&mut query_indices)
                .for_each(|(queries, index)| commands.timestamp(queries, index));
        };
        let submission = device.submit_with(semaphores, |commands| {
            timestamps.iter().for_each(|queries| commands.reset_queries(queries));
            guard.iter().for_each(|guard| guard.begin(commands));
            write_timestamp(commands);
            let group_of = |pass: usize| declared.passes[pass].group.as_str();
            for steps in plan.steps.chunk_by(|a, b| group_of(a.pass) == group_of(b.pass)) {
                commands.labelled(group_of(steps[0].pass), |commands| {
                    steps.iter().try_for_each(|step| {
                        commands.labelled(&declared.passes[step.pass].name, |commands| {
                            commands.barrier(&resources.dependency(&step.barriers));
                            let (pipelines, resources) = (&mut self.pipelines, &resources);
                            let record = records[step.pass].take();
                            record.map_or(Ok(()), |record| {
                                record(&mut RecordContext { commands, pipelines, resources })
                            })
                        })?;
                        write_timestamp(commands);
                        anyhow::Ok(())
                    })
                })?;
            }
            guard.iter().for_each(|guard| guard.end(commands));
            Ok(())
        })?;

        self.transients.previous_pool_use = plan.pool_use;
        for (entry, state) in entries.iter().zip(&plan.states) {
            entry.persistent_state.iter().for_each(|stored| stored.borrow_mut().clone_from(state));
        }
        let passes = plan.steps.iter().map(|step| &declared.passes[step.pass]);
        let passes = passes
            .map(|pass| PassTime {
                group: pass.group.clone(),
                name: pass.name.clone(),
                milliseconds: 0.0,
            })
            .collect();
        self.previous.extend(device.validates().then_some((declared, plan)));
        if self.previous.len() > CHECKED_GRAPHS {
            self.previous.pop_front();
        }
        Ok(Submitted {
            device: device.clone(),
            submission,
            host_buffers,
            timestamps,
            guard,
            passes,
            host_times,
        })
    }

    fn plan(&mut self, graph: &mut Graph) -> Result<Plan> {
        graph.error.take().map_or(Ok(()), Err)?;
        graph.declare_host_reads();
        let limit = graph.device.limits().buffer_range;
        for (resource, entry) in graph.declared.resources.iter().zip(&graph.entries) {
            let size = match &entry.backing {
                &Backing::TransientBuffer(size) => size,
                Backing::Upload(bytes) => bytes.len() as u64,
                _ => 0,
            };
            if entry.descriptors.buffer.is_some() {
                let (name, needed_mib, max_mib) =
                    (&resource.name, size.div_ceil(1 << 20), limit >> 20);
                ensure!(
                    size <= limit,
                    "the buffer of {name} needs {needed_mib} MiB, and the device allows {max_mib}"
                );
            }
        }
        let plan = self.transients.prepare(graph)?;
        if graph.device.validates() {
            let previous = self.previous.iter().map(|(declared, plan)| (declared, plan));
            let frames: Vec<_> = previous.chain([(&graph.declared, &plan)]).collect();
            check::check(&frames).context("the render graph has a hazard")?;
        }
        Ok(plan)
    }
}

fn host_buffer(device: &Arc<Device>, name: &str, entry: &Entry) -> Result<Option<Buffer>> {
    let usage = entry.buffer_usage | vk::BufferUsageFlags::TRANSFER_DST;
    match entry.backing {
        Backing::Upload(ref bytes) => Buffer::with_data(device, name, bytes, usage).map(Some),
        Backing::Readback(size) => {
            Buffer::new(device, name, size, usage, Location::GpuToCpu).map(Some)
        }
        _ => Ok(None),
    }
}

impl Submitted {
    pub fn wait(self) -> Result<Finished> {
        self.block()?;
        self.finish()
    }

    /// Waits until the device has finished this frame, and so every earlier one.
    pub fn block(&self) -> Result<()> {
        self.device.wait(self.submission)
    }

    /// Reads the results, once [`Self::block`] has returned for this frame or a later one.
    pub fn finish(mut self) -> Result<Finished> {
        ensure!(self.device.is_done(self.submission)?, "the frame is still in flight");
        self.device.validation_messages().check()?;
        let intervals = self.timestamps.as_ref().map_or(Ok(Vec::new()), Queries::intervals)?;
        self.passes.truncate(intervals.len());
        self.passes.iter_mut().zip(intervals).for_each(|(pass, time)| pass.milliseconds = time);
        for time in self.host_times {
            if let Some(first) = self.passes.iter().position(|pass| pass.group == time.group) {
                self.passes.insert(first, time);
            }
        }
        let fault = self.guard.and_then(|guard| guard.report().err());
        Ok(Finished { host_buffers: self.host_buffers, times: self.passes, fault })
    }
}

impl Finished {
    /// Returns a copy of a readback's contents.
    pub fn read<T: Pod>(&self, readback: Readback) -> Vec<T> {
        let buffer = self.host_buffers[readback.0.0].as_ref().expect("a readback is of this frame");
        bytemuck::pod_collect_to_vec(buffer.bytes())
    }
}
