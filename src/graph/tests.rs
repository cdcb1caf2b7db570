//! The planner against the checker, over random graphs.

use ash::vk::{MemoryRequirements, PipelineStageFlags2 as Stage};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::check::check;
use super::model::{
    Declarations, Lifetime, PassDeclaration, Plan, Resource, ResourceId, State, Usage,
};
use super::plan::{Memory, plan};
use crate::gpu::Scope;

const STAGES: [Stage; 4] = [
    Stage::COMPUTE_SHADER,
    Stage::from_raw(Stage::VERTEX_SHADER.as_raw() | Stage::FRAGMENT_SHADER.as_raw()),
    Stage::FRAGMENT_SHADER,
    Stage::RAY_TRACING_SHADER_KHR,
];

/// A resource to be: whether it is an image, its kind of lifetime, and its memory.
type Sketch = (bool, u8, MemoryRequirements);
/// For each pass, its accesses: a resource, a usage and a stage, each to be taken modulo.
type Passes = Vec<Vec<(usize, usize, usize)>>;

fn sketches() -> impl Strategy<Value = Vec<Sketch>> {
    let needs = (1..40_u64, 0..6_u32, 1..4_u32).prop_map(|(size, align, memory_type_bits)| {
        MemoryRequirements { size: size * 8, alignment: 1 << align, memory_type_bits }
    });
    prop::collection::vec((any::<bool>(), 0..8_u8, needs), 2..10)
}

fn passes() -> impl Strategy<Value = Passes> {
    prop::collection::vec(
        prop::collection::vec((0..64_usize, 0..64_usize, 0..STAGES.len()), 1..5),
        1..16,
    )
}

fn usages(is_image: bool, stages: Stage) -> Vec<Usage> {
    let mut all =
        vec![Usage::ShaderRead(stages), Usage::ShaderRead(stages), Usage::ShaderWrite(stages)];
    all.extend([Usage::ShaderReadWrite(stages), Usage::CopySource, Usage::CopyDestination]);
    if is_image {
        all.extend([Usage::ColorAttachment, Usage::DepthAttachment]);
    } else {
        all.extend([
            Usage::IndirectArguments,
            Usage::Indices,
            Usage::Trace(stages),
            Usage::HostRead,
        ]);
        all.extend([Usage::BuildSource, Usage::BuildDestination, Usage::BuildScratch]);
    }
    all
}

/// A frame that a sound program could declare: it writes no static resource, reads no transient
/// one before writing it, and uses an image in one layout at a time.
fn declare(sketches: &[Sketch], passes: &Passes, states: Option<&[State]>) -> Declarations {
    let resources = sketches.iter().enumerate().map(|(id, &(is_image, kind, _))| {
        let state = states.map_or_else(State::default, |states| states[id].clone());
        let lifetime = match kind {
            0 => Lifetime::Static,
            1 | 2 => Lifetime::Persistent { identity: id as u64, state },
            _ => Lifetime::Transient,
        };
        Resource { name: format!("r{id}"), is_image: is_image && kind != 0, lifetime }
    });
    let mut frame = Declarations { resources: resources.collect(), passes: Vec::new() };
    let mut written = vec![false; sketches.len()];
    for (index, accesses) in passes.iter().enumerate() {
        let mut pass = PassDeclaration {
            name: format!("p{index}"),
            is_kept: accesses[0].1 % 4 == 0,
            ..Default::default()
        };
        let written_before = written.clone();
        for &(id, usage, stage) in accesses {
            let id = id % sketches.len();
            let Resource { is_image, ref lifetime, .. } = frame.resources[id];
            let touches = usages(is_image, STAGES[stage])
                .into_iter()
                .map(|it| it.touch(ResourceId(id), is_image));
            let allowed: Vec<_> = touches
                .filter(|touch| match lifetime {
                    Lifetime::Static => touch.writes.is_empty(),
                    Lifetime::Transient => written_before[id] || !touch.writes.is_empty(),
                    Lifetime::Persistent { .. } => true,
                })
                .filter(|touch| {
                    pass.touches
                        .iter()
                        .all(|it| it.resource != touch.resource || it.layout == touch.layout)
                })
                .collect();
            let touch = allowed[usage % allowed.len()];
            written[id] |= !touch.writes.is_empty();
            pass.add(touch);
        }
        frame.passes.push(pass);
    }
    frame
}

/// Plans each frame from what the one before left.
fn run(sketches: &[Sketch], frames: &[&Passes]) -> Vec<(Declarations, Plan)> {
    let mut done: Vec<(Declarations, Plan)> = Vec::new();
    for passes in frames {
        let before = done.last().map(|(_, plan)| plan);
        let frame = declare(sketches, passes, before.map(|plan| plan.states.as_slice()));
        let is_transient = |id: usize| matches!(frame.resources[id].lifetime, Lifetime::Transient);
        let needs: Vec<_> =
            (0..sketches.len()).map(|id| is_transient(id).then_some(sketches[id].2)).collect();
        let earlier_use = before.map_or_else(Scope::default, |plan| plan.pool_use);
        let plan = plan(&frame, Memory { needs: &needs, pool_limit: 600, earlier_use });
        done.push((frame, plan));
    }
    done
}

fn verdict(frames: &[(Declarations, Plan)]) -> Result<(), String> {
    check(&frames.iter().map(|(frame, plan)| (frame, plan)).collect::<Vec<_>>())
        .map_err(|error| format!("{error:#}"))
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_checker_accepts_every_plan(sketches in sketches(), a in passes(), b in passes(), c in passes()) {
        prop_assert_eq!(verdict(&run(&sketches, &[&a, &b, &c, &a])), Ok(()));
    }

    /// So every barrier is needed, too.
    #[test]
    fn the_checker_rejects_a_plan_that_lacks_any_one_barrier(sketches in sketches(), passes in passes()) {
        let frames = run(&sketches, &[&passes, &passes]);
        for (frame, (_, plan)) in frames.iter().enumerate() {
            for (step, barriers) in plan.steps.iter().map(|step| &step.barriers).enumerate() {
                for (index, barrier) in barriers.iter().enumerate() {
                    let mut spoiled = frames.clone();
                    spoiled[frame].1.steps[step].barriers.remove(index);
                    prop_assert!(verdict(&spoiled).is_err(), "frame {frame}, step {step}: {barrier:?}");

                    let mut spoiled = frames.clone();
                    spoiled[frame].1.steps[step].barriers[index].to.stages = Stage::NONE;
                    prop_assert!(verdict(&spoiled).is_err(), "frame {frame}, step {step}: {barrier:?} blocks nothing");
                }
            }
        }
    }

    #[test]
    fn resources_are_aligned_and_lie_in_pools_that_suit_them(sketches in sketches(), passes in passes()) {
        let (_, plan) = run(&sketches, &[&passes]).remove(0);
        for (place, (_, _, needs)) in plan.places.iter().zip(&sketches) {
            let Some(place) = place else { continue };
            let pool = plan.pools[place.pool];
            prop_assert!(place.bytes.start % needs.alignment == 0 && pool.alignment % needs.alignment == 0);
            prop_assert!(place.bytes.end - place.bytes.start == needs.size && place.bytes.end <= pool.size && pool.size <= 600);
            prop_assert!(pool.memory_type_bits != 0 && pool.memory_type_bits & !needs.memory_type_bits == 0);
        }
    }

    #[test]
    fn a_pass_runs_just_when_its_work_is_used(sketches in sketches(), passes in passes()) {
        let (frame, plan) = run(&sketches, &[&passes]).remove(0);
        let runs = |pass: usize| plan.steps.iter().any(|step| step.pass == pass);
        for (index, pass) in frame.passes.iter().enumerate() {
            let is_read_later = |id| {
                let mut later = (index + 1..frame.passes.len()).filter(|&it| runs(it)).flat_map(|it| &frame.passes[it].touches);
                later.any(|touch| touch.resource == id && !touch.reads.is_empty())
            };
            let is_used = pass.touches.iter().filter(|touch| !touch.writes.is_empty()).any(|touch| {
                matches!(frame.resources[touch.resource.0].lifetime, Lifetime::Persistent { .. }) || is_read_later(touch.resource)
            });
            prop_assert_eq!(runs(index), pass.is_kept || is_used);
        }
    }
}

/// Four passes in a chain, each reading the buffer that the one before wrote.
fn chain() -> Vec<(Declarations, Plan)> {
    let needs = MemoryRequirements { size: 100, alignment: 4, memory_type_bits: 1 };
    let sketches = [(false, 7, needs), (false, 7, needs), (false, 7, needs), (false, 1, needs)];
    // Among the usages that are allowed, the first writes a new transient and reads any other.
    let passes = vec![
        vec![(0, 0, 0)],
        vec![(0, 1, 0), (1, 0, 0)],
        vec![(1, 1, 0), (2, 0, 0)],
        vec![(2, 1, 0), (3, 2, 0)],
    ];
    run(&sketches, &[&passes])
}

#[test]
fn resources_whose_lives_do_not_overlap_share_memory() {
    let (_, plan) = chain().remove(0);
    assert_eq!((plan.steps.len(), plan.pools[0].size), (4, 200));
    assert_eq!(plan.places[0], plan.places[2]);
}

#[test]
fn the_checker_rejects_shared_memory_that_is_still_in_use_and_a_write_that_is_not_flushed() {
    let mut overlapping = chain();
    overlapping[0].1.places[1] = overlapping[0].1.places[0].clone();
    assert!(verdict(&overlapping).unwrap_err().contains("shares memory"));

    let mut unflushed = chain();
    unflushed[0].1.steps[1].barriers[0].from.access = Default::default();
    assert!(verdict(&unflushed).unwrap_err().contains("not visible"));
}
