//! An independent proof that plans are free of hazards.
//!
//! The validation layer cannot see accesses through descriptor arrays, so this replays plans by the
//! rules of the Vulkan spec's "Execution and Memory Dependencies". It uses none of the planner's
//! bookkeeping: it follows each access, stage by stage, through each segment of memory. It is
//! stricter than Vulkan in one way: a barrier counts only for the memory of its own resource.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use ash::vk::{AccessFlags2 as AccessFlags, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::model::{Access, Barrier, Declarations, Lifetime, Plan, ResourceId};
use crate::gpu::Scope;

/// A range of memory that is always accessed as a whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Segment {
    /// The range from byte `start` of a pool to the next byte at which any resource starts or ends.
    Pooled {
        pool: usize,
        start: u64,
    },
    Dedicated {
        identity: u64,
    },
}

/// A resource's identity across frames.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Transient { frame: usize, id: ResourceId },
    Persistent { identity: u64 },
}

/// One pipeline stage's read or write of a memory segment, or an image layout transition.
#[derive(Clone)]
struct Event {
    description: String,
    /// The stage of the access; `NONE` for a layout transition, which belongs to no stage.
    stage: Stage,
    /// The write's availability and visibility; `None` for a read.
    write: Option<Write>,
    /// The stages that an execution dependency orders after this event.
    happens_before: Stage,
}

#[derive(Clone)]
struct Write {
    access: AccessFlags,
    available: bool,
    visible_to: Vec<Scope>,
}

#[derive(Default)]
struct History {
    /// The segment's last write, and the reads since.
    events: Vec<Event>,
    /// The resource whose data the segment holds.
    data_owner: Option<Owner>,
}

#[derive(Default)]
struct Replay {
    segments: HashMap<Segment, History>,
    layouts: HashMap<Owner, Layout>,
}

/// Replays the plans of consecutive frames, and fails at the first synchronization hazard.
pub fn check(frames: &[(&Declarations, &Plan)]) -> Result<()> {
    let placements = frames.iter().flat_map(|(_, plan)| plan.placements.iter().flatten());
    let boundaries: BTreeSet<(usize, u64)> = placements
        .flat_map(|placement| {
            [(placement.pool, placement.bytes.start), (placement.pool, placement.bytes.end)]
        })
        .collect();

    let mut replay = Replay::default();
    for (frame, &(declared, plan)) in frames.iter().enumerate() {
        // A static resource has no owner and no segments.
        let locate =
            |id: ResourceId| match (&declared.resources[id.0].lifetime, &plan.placements[id.0]) {
                (Lifetime::Static, _) => Ok(None),
                (&Lifetime::Persistent { identity, .. }, _) => Ok(Some((
                    Owner::Persistent { identity },
                    vec![Segment::Dedicated { identity }],
                ))),
                (Lifetime::Transient, Some(placement)) => {
                    let within = boundaries.range(
                        (placement.pool, placement.bytes.start)
                            ..(placement.pool, placement.bytes.end),
                    );
                    let segments =
                        within.map(|&(pool, start)| Segment::Pooled { pool, start }).collect();
                    Ok(Some((Owner::Transient { frame, id }, segments)))
                }
                (Lifetime::Transient, None) => bail!("it has no memory"),
            };
        for resource in &declared.resources {
            // A declared layout is trusted only the first time that the replay meets the resource.
            if let Lifetime::Persistent { identity, ref state } = resource.lifetime {
                replay.layouts.entry(Owner::Persistent { identity }).or_insert(state.layout);
            }
        }
        for step in &plan.steps {
            let pass = &declared.passes[step.pass];
            let location = |id: ResourceId| {
                format!("pass {:?}, resource {:?}", pass.name, declared.resources[id.0].name)
            };
            for barrier in &step.barriers {
                let run = |(owner, segments): (Owner, Vec<Segment>)| {
                    replay.barrier(&pass.name, barrier, owner, &segments)
                };
                let result = locate(barrier.resource).and_then(|found| found.map_or(Ok(()), run));
                result.with_context(|| location(barrier.resource))?;
            }
            let mut claimed = HashMap::new();
            for access in &pass.accesses {
                let result = locate(access.resource).and_then(|found| {
                    let Some((owner, segments)) = found else {
                        ensure!(access.writes.is_empty(), "it is static, yet written");
                        return Ok(());
                    };
                    let is_unaliased =
                        segments.iter().all(|&segment| claimed.insert(segment, owner).is_none());
                    ensure!(
                        is_unaliased,
                        "it shares memory with another resource of the same pass"
                    );
                    replay.access(&pass.name, access, owner, &segments)
                });
                result.with_context(|| location(access.resource))?;
            }
        }
    }
    Ok(())
}

impl Replay {
    fn barrier(
        &mut self,
        pass: &str,
        barrier: &Barrier,
        owner: Owner,
        segments: &[Segment],
    ) -> Result<()> {
        let Barrier { from, to, layouts, .. } = *barrier;
        if let Some([old, new]) = layouts {
            let actual = self.layouts.insert(owner, new).unwrap_or(Layout::UNDEFINED);
            ensure!(old == actual, "its layout is {actual:?}, not {old:?}");
        }
        for segment in segments {
            let history = self.segments.entry(*segment).or_default();
            for event in &mut history.events {
                let is_in_src_stages = from.stages.intersects(event.stage);
                let is_waited_for =
                    is_in_src_stages || from.stages.intersects(event.happens_before);
                if is_waited_for {
                    event.happens_before |= to.stages;
                }
                if let Some(write) = &mut event.write {
                    write.available |= is_in_src_stages && from.access.contains(write.access);
                    if is_waited_for && write.available {
                        write.visible_to.push(to);
                    }
                }
                let is_complete =
                    is_waited_for && event.write.as_ref().is_none_or(|write| write.available);
                ensure!(
                    layouts.is_none() || is_complete,
                    "its layout changes during {}",
                    event.description
                );
            }
            if let Some([old, _]) = layouts {
                let write = Some(Write {
                    access: AccessFlags::NONE,
                    available: true,
                    visible_to: vec![to],
                });
                let description = format!("the layout change before {pass:?}");
                history.events = vec![Event {
                    description,
                    stage: Stage::NONE,
                    write,
                    happens_before: to.stages,
                }];
                history.data_owner = history.data_owner.filter(|_| old != Layout::UNDEFINED);
            }
        }
        Ok(())
    }

    fn access(
        &mut self,
        pass: &str,
        access: &Access,
        owner: Owner,
        segments: &[Segment],
    ) -> Result<()> {
        let layout = self.layouts.get(&owner).copied().unwrap_or(Layout::UNDEFINED);
        ensure!(layout == access.layout, "its layout is {layout:?}, not {:?}", access.layout);
        let is_write = !access.writes.is_empty();
        let is_first = !self.segments.values().any(|history| history.data_owner == Some(owner));

        for segment in segments {
            let history = self.segments.entry(*segment).or_default();
            // Only a transient's first write may find other data in its memory.
            let may_hold_other_data =
                matches!(owner, Owner::Persistent { .. }) || (is_write && is_first);
            ensure!(
                may_hold_other_data || history.data_owner == Some(owner),
                "its memory does not hold its data"
            );

            for event in history.events.iter().filter(|event| is_write || event.write.is_some()) {
                ensure!(
                    event.happens_before.contains(access.stages),
                    "it races with {}",
                    event.description
                );
                let Some(write) = &event.write else { continue };
                let is_visible_to = |stage| {
                    let flags = access.reads | access.writes;
                    write
                        .visible_to
                        .iter()
                        .any(|to| to.stages.contains(stage) && to.access.contains(flags))
                };
                ensure!(
                    each_stage(access.stages).all(is_visible_to),
                    "{} is not visible to it",
                    event.description
                );
            }

            if is_write {
                history.events.clear();
                history.data_owner = Some(owner);
            }
            let description =
                format!("the {} by {pass:?}", if is_write { "write" } else { "read" });
            let write = is_write.then(|| Write {
                access: access.writes,
                available: false,
                visible_to: Vec::new(),
            });
            let event = |stage| Event {
                description: description.clone(),
                stage,
                write: write.clone(),
                happens_before: Stage::NONE,
            };
            history.events.extend(each_stage(access.stages).map(event));
        }
        Ok(())
    }
}

fn each_stage(stages: Stage) -> impl Iterator<Item = Stage> {
    (0..u64::BITS).map(|bit| Stage::from_raw(1 << bit)).filter(move |&stage| stages.contains(stage))
}
