//! An independent proof that plans are free of hazards.
//!
//! The validation layer cannot see accesses through descriptor arrays, so this replays plans by the
//! rules of the Vulkan spec's "Execution and Memory Dependencies". It uses none of the planner's
//! bookkeeping: it follows each access, stage by stage, through each stretch of memory. It is
//! stricter than Vulkan in one way: a barrier counts only for the memory of its own resource.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};
use ash::vk::{AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};

use super::model::{Barrier, Declarations, Lifetime, Plan, ResourceId, Touch};
use crate::gpu::Scope;

/// Memory that is always touched as a whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    /// From this byte of a pool to the next at which any resource starts or ends.
    Pooled {
        pool: usize,
        start: u64,
    },
    Own {
        identity: u64,
    },
}

/// A resource, told apart across frames.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Transient { frame: usize, id: ResourceId },
    Persistent { identity: u64 },
}

/// One stage's part in an earlier access, or a layout change.
#[derive(Clone)]
struct Event {
    what: String,
    /// `NONE` for a layout change, which belongs to no stage.
    stage: Stage,
    /// `None` for a read.
    write: Option<Write>,
    /// The stages that are known to start after it has finished.
    before: Stage,
}

#[derive(Clone)]
struct Write {
    access: Access,
    available: bool,
    visible_to: Vec<Scope>,
}

#[derive(Default)]
struct History {
    /// The last write, and the reads since.
    events: Vec<Event>,
    /// Whose data the memory holds.
    holder: Option<Owner>,
}

#[derive(Default)]
struct Replay {
    cells: HashMap<Cell, History>,
    layouts: HashMap<Owner, Layout>,
}

/// Replays consecutive frames, and fails at the first access that is not safe.
pub fn check(frames: &[(&Declarations, &Plan)]) -> Result<()> {
    let places = frames.iter().flat_map(|(_, plan)| plan.places.iter().flatten());
    let cuts: BTreeSet<(usize, u64)> = places
        .flat_map(|place| [(place.pool, place.bytes.start), (place.pool, place.bytes.end)])
        .collect();

    let mut replay = Replay::default();
    for (frame, &(declared, plan)) in frames.iter().enumerate() {
        // A static resource has no owner and no cells.
        let locate = |id: ResourceId| match (&declared.resources[id.0].lifetime, &plan.places[id.0])
        {
            (Lifetime::Static, _) => Ok(None),
            (&Lifetime::Persistent { identity, .. }, _) => {
                Ok(Some((Owner::Persistent { identity }, vec![Cell::Own { identity }])))
            }
            (Lifetime::Transient, Some(place)) => {
                let within =
                    cuts.range((place.pool, place.bytes.start)..(place.pool, place.bytes.end));
                let cells = within.map(|&(pool, start)| Cell::Pooled { pool, start }).collect();
                Ok(Some((Owner::Transient { frame, id }, cells)))
            }
            (Lifetime::Transient, None) => bail!("it has no memory"),
        };
        for resource in &declared.resources {
            // Only the frames before the first that is replayed are taken on trust.
            if let Lifetime::Persistent { identity, ref state } = resource.lifetime {
                replay.layouts.entry(Owner::Persistent { identity }).or_insert(state.layout);
            }
        }
        for step in &plan.steps {
            let pass = &declared.passes[step.pass];
            let at = |id: ResourceId| {
                format!("pass {:?}, resource {:?}", pass.name, declared.resources[id.0].name)
            };
            for barrier in &step.barriers {
                let run = |(owner, cells): (Owner, Vec<Cell>)| {
                    replay.barrier(&pass.name, barrier, owner, &cells)
                };
                let done = locate(barrier.resource).and_then(|found| found.map_or(Ok(()), run));
                done.with_context(|| at(barrier.resource))?;
            }
            let mut claimed = HashMap::new();
            for touch in &pass.touches {
                let done = locate(touch.resource).and_then(|found| {
                    let Some((owner, cells)) = found else {
                        ensure!(touch.writes.is_empty(), "it is static, yet written");
                        return Ok(());
                    };
                    let alone = cells.iter().all(|&cell| claimed.insert(cell, owner).is_none());
                    ensure!(alone, "it shares memory with another resource of the same pass");
                    replay.access(&pass.name, touch, owner, &cells)
                });
                done.with_context(|| at(touch.resource))?;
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
        cells: &[Cell],
    ) -> Result<()> {
        let Barrier { from, to, layouts, .. } = *barrier;
        if let Some([old, new]) = layouts {
            let actual = self.layouts.insert(owner, new).unwrap_or(Layout::UNDEFINED);
            ensure!(old == actual, "its layout is {actual:?}, not {old:?}");
        }
        for cell in cells {
            let history = self.cells.entry(*cell).or_default();
            for event in &mut history.events {
                let is_named = from.stages.intersects(event.stage);
                let is_waited_for = is_named || from.stages.intersects(event.before);
                if is_waited_for {
                    event.before |= to.stages;
                }
                if let Some(write) = &mut event.write {
                    write.available |= is_named && from.access.contains(write.access);
                    if is_waited_for && write.available {
                        write.visible_to.push(to);
                    }
                }
                let is_settled =
                    is_waited_for && event.write.as_ref().is_none_or(|write| write.available);
                ensure!(
                    layouts.is_none() || is_settled,
                    "its layout changes during {}",
                    event.what
                );
            }
            if let Some([old, _]) = layouts {
                let write =
                    Some(Write { access: Access::NONE, available: true, visible_to: vec![to] });
                let what = format!("the layout change before {pass:?}");
                history.events = vec![Event { what, stage: Stage::NONE, write, before: to.stages }];
                history.holder = history.holder.filter(|_| old != Layout::UNDEFINED);
            }
        }
        Ok(())
    }

    fn access(&mut self, pass: &str, touch: &Touch, owner: Owner, cells: &[Cell]) -> Result<()> {
        let layout = self.layouts.get(&owner).copied().unwrap_or(Layout::UNDEFINED);
        ensure!(layout == touch.layout, "its layout is {layout:?}, not {:?}", touch.layout);
        let is_write = !touch.writes.is_empty();
        let is_first = !self.cells.values().any(|history| history.holder == Some(owner));

        for cell in cells {
            let history = self.cells.entry(*cell).or_default();
            // Only a transient's first write may find other data in its memory.
            let may_be_anything =
                matches!(owner, Owner::Persistent { .. }) || (is_write && is_first);
            ensure!(
                may_be_anything || history.holder == Some(owner),
                "its memory does not hold its data"
            );

            for event in history.events.iter().filter(|event| is_write || event.write.is_some()) {
                ensure!(event.before.contains(touch.stages), "it races with {}", event.what);
                let Some(write) = &event.write else { continue };
                let sees = |stage| {
                    let wanted = touch.reads | touch.writes;
                    write
                        .visible_to
                        .iter()
                        .any(|to| to.stages.contains(stage) && to.access.contains(wanted))
                };
                ensure!(each_stage(touch.stages).all(sees), "{} is not visible to it", event.what);
            }

            if is_write {
                history.events.clear();
                history.holder = Some(owner);
            }
            let what = format!("the {} by {pass:?}", if is_write { "write" } else { "read" });
            let write = is_write.then(|| Write {
                access: touch.writes,
                available: false,
                visible_to: Vec::new(),
            });
            let event = |stage| Event {
                what: what.clone(),
                stage,
                write: write.clone(),
                before: Stage::NONE,
            };
            history.events.extend(each_stage(touch.stages).map(event));
        }
        Ok(())
    }
}

fn each_stage(stages: Stage) -> impl Iterator<Item = Stage> {
    (0..u64::BITS).map(|bit| Stage::from_raw(1 << bit)).filter(move |&stage| stages.contains(stage))
}
