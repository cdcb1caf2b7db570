//! Property tests of the planner against the hazard checker, over random graphs.

use ash::vk::{MemoryRequirements, PipelineStageFlags2 as Stage};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::check::check;
use super::model::{
    Declarations, Lifetime, PassDeclaration, Plan, Resource, ResourceId, State, Usage,
};
use super::plan::{MemoryInfo, plan};
use crate::gpu::Scope;

const STAGES: [Stage; 4] = [
    Stage::COMPUTE_SHADER,
    Stage::from_raw(Stage::VERTEX_SHADER.as_raw() | Stage::FRAGMENT_SHADER.as_raw()),
    Stage::FRAGMENT_SHADER,
    Stage::RAY_TRACING_SHADER_KHR,
];

/// A generated resource: whether it is an image, its kind of lifetime, and its memory requirements.
type ResourceSpec = (bool, u8, MemoryRequirements);
/// Each pass's accesses, as indices of a resource, a usage and a stage, each modulo their count.
type PassSpecs = Vec<Vec<(usize, usize, usize)>>;

fn resource_specs() -> impl Strategy<Value = Vec<ResourceSpec>> {
    let requirements =
        (1..40_u64, 0..6_u32, 1..4_u32).prop_map(|(size, align, memory_type_bits)| {
            MemoryRequirements { size: size * 8, alignment: 1 << align, memory_type_bits }
        });
    prop::collection::vec((any::<bool>(), 0..8_u8, requirements), 2..10)
}

fn passes() -> impl Strategy<Value = PassSpecs> {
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

/// Declares a frame that a sound program could: it writes no static resource, reads no transient
/// one before writing it, and uses an image in one layout at a time.
fn declare(specs: &[ResourceSpec], passes: &PassSpecs, states: Option<&[State]>) -> Declarations {
    let resources = specs.iter().enumerate().map(|(id, &(is_image, kind, _))| {
        let state = states.map_or_else(State::default, |states| states[id].clone());
        let lifetime = match kind {
            0 => Lifetime::Static,
            1 | 2 => Lifetime::Persistent { identity: id as u64, state },
            _ => Lifetime::Transient,
        };
        Resource { name: format!("r{id}"), is_image: is_image && kind != 0, lifetime }
    });
    let mut frame = Declarations { resources: resources.collect(), passes: Vec::new() };
    let mut written = vec![false; specs.len()];
    for (index, accesses) in passes.iter().enumerate() {
        let mut pass = PassDeclaration {
            name: format!("p{index}"),
            has_side_effects: accesses[0].1 % 4 == 0,
            ..Default::default()
        };
        let written_before = written.clone();
        for &(id, usage, stage) in accesses {
            let id = id % specs.len();
            let Resource { is_image, ref lifetime, .. } = frame.resources[id];
            let candidates = usages(is_image, STAGES[stage])
                .into_iter()
                .map(|usage| usage.access(ResourceId(id), is_image));
            let allowed: Vec<_> = candidates
                .filter(|access| match lifetime {
                    Lifetime::Static => access.writes.is_empty(),
                    Lifetime::Transient => written_before[id] || !access.writes.is_empty(),
                    Lifetime::Persistent { .. } => true,
                })
                .filter(|access| {
                    pass.accesses.iter().all(|other| {
                        other.resource != access.resource || other.layout == access.layout
                    })
                })
                .collect();
            let access = allowed[usage % allowed.len()];
            written[id] |= !access.writes.is_empty();
            pass.add(access);
        }
        frame.passes.push(pass);
    }
    frame
}

/// Plans each frame from the state that the previous one left.
fn plan_frames(specs: &[ResourceSpec], frames: &[&PassSpecs]) -> Vec<(Declarations, Plan)> {
    let mut planned: Vec<(Declarations, Plan)> = Vec::new();
    for passes in frames {
        let previous = planned.last().map(|(_, plan)| plan);
        let frame = declare(specs, passes, previous.map(|plan| plan.states.as_slice()));
        let is_transient = |id: usize| matches!(frame.resources[id].lifetime, Lifetime::Transient);
        let requirements: Vec<_> =
            (0..specs.len()).map(|id| is_transient(id).then_some(specs[id].2)).collect();
        let previous_pool_use = previous.map_or_else(Scope::default, |plan| plan.pool_use);
        let plan = plan(
            &frame,
            MemoryInfo { requirements: &requirements, pool_limit: 600, previous_pool_use },
        );
        planned.push((frame, plan));
    }
    planned
}

fn check_frames(frames: &[(Declarations, Plan)]) -> Result<(), String> {
    check(&frames.iter().map(|(frame, plan)| (frame, plan)).collect::<Vec<_>>())
        .map_err(|error| format!("{error:#}"))
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_checker_accepts_every_plan(specs in resource_specs(), a in passes(), b in passes(), c in passes()) {
        prop_assert_eq!(check_frames(&plan_frames(&specs, &[&a, &b, &c, &a])), Ok(()));
    }

    /// Shows that the planner emits no redundant barrier, too.
    #[test]
    fn the_checker_rejects_a_plan_that_lacks_any_one_barrier(specs in resource_specs(), passes in passes()) {
        let frames = plan_frames(&specs, &[&passes, &passes]);
        for (frame, (_, plan)) in frames.iter().enumerate() {
            for (step, barriers) in plan.steps.iter().map(|step| &step.barriers).enumerate() {
                for (index, barrier) in barriers.iter().enumerate() {
                    let mut mutated = frames.clone();
                    mutated[frame].1.steps[step].barriers.remove(index);
                    prop_assert!(check_frames(&mutated).is_err(), "frame {frame}, step {step}: {barrier:?}");

                    let mut mutated = frames.clone();
                    mutated[frame].1.steps[step].barriers[index].to.stages = Stage::NONE;
                    prop_assert!(check_frames(&mutated).is_err(), "frame {frame}, step {step}: {barrier:?} blocks nothing");
                }
            }
        }
    }

    #[test]
    fn resources_are_aligned_and_lie_in_pools_that_suit_them(specs in resource_specs(), passes in passes()) {
        let (_, plan) = plan_frames(&specs, &[&passes]).remove(0);
        for (placement, (_, _, requirements)) in plan.placements.iter().zip(&specs) {
            let Some(placement) = placement else { continue };
            let pool = plan.pools[placement.pool];
            prop_assert!(placement.bytes.start % requirements.alignment == 0 && pool.alignment % requirements.alignment == 0);
            prop_assert!(placement.bytes.end - placement.bytes.start == requirements.size && placement.bytes.end <= pool.size && pool.size <= 600);
            prop_assert!(pool.memory_type_bits != 0 && pool.memory_type_bits & !requirements.memory_type_bits == 0);
        }
    }

    #[test]
    fn a_pass_runs_just_when_its_work_is_used(specs in resource_specs(), passes in passes()) {
        let (frame, plan) = plan_frames(&specs, &[&passes]).remove(0);
        let runs = |pass: usize| plan.steps.iter().any(|step| step.pass == pass);
        for (index, pass) in frame.passes.iter().enumerate() {
            let is_read_later = |id| {
                let mut later = (index + 1..frame.passes.len()).filter(|&pass| runs(pass)).flat_map(|pass| &frame.passes[pass].accesses);
                later.any(|access| access.resource == id && !access.reads.is_empty())
            };
            let is_used = pass.accesses.iter().filter(|access| !access.writes.is_empty()).any(|access| {
                matches!(frame.resources[access.resource.0].lifetime, Lifetime::Persistent { .. }) || is_read_later(access.resource)
            });
            prop_assert_eq!(runs(index), pass.has_side_effects || is_used);
        }
    }
}

/// Four passes in a chain, each reading the buffer that the one before wrote.
fn chain() -> Vec<(Declarations, Plan)> {
    let requirements = MemoryRequirements { size: 100, alignment: 4, memory_type_bits: 1 };
    let specs = [
        (false, 7, requirements),
        (false, 7, requirements),
        (false, 7, requirements),
        (false, 1, requirements),
    ];
    // Among the usages that are allowed, the first writes a new transient and reads any other.
    let passes = vec![
        vec![(0, 0, 0)],
        vec![(0, 1, 0), (1, 0, 0)],
        vec![(1, 1, 0), (2, 0, 0)],
        vec![(2, 1, 0), (3, 2, 0)],
    ];
    plan_frames(&specs, &[&passes])
}

#[test]
fn resources_whose_lives_do_not_overlap_share_memory() {
    let (_, plan) = chain().remove(0);
    assert_eq!((plan.steps.len(), plan.pools[0].size), (4, 200));
    assert_eq!(plan.placements[0], plan.placements[2]);
}

#[test]
fn the_checker_rejects_shared_memory_that_is_still_in_use_and_a_write_that_is_not_flushed() {
    let mut overlapping = chain();
    overlapping[0].1.placements[1] = overlapping[0].1.placements[0].clone();
    assert!(check_frames(&overlapping).unwrap_err().contains("shares memory"));

    let mut unflushed = chain();
    unflushed[0].1.steps[1].barriers[0].from.access = Default::default();
    assert!(check_frames(&unflushed).unwrap_err().contains("not visible"));
}
