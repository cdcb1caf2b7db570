//! The frames of a moving picture: what a renderer remembers of the last, and how the next relates to it.

use std::sync::Arc;

use glam::{DVec2, UVec2, Vec2, Vec2Swizzles, Vec3, Vec4};
use triptych_picture::Aov;
use triptych_scene::motion::ScenePose;
use triptych_scene::{FlatScene, Revision, SceneSpace, SkyPlacement};

use super::backend::PassRequest;
use super::{Background, Lighting, RenderPlan, Sky};
use crate::camera::{Pose, view_from_pose};
use crate::passes::history::{Link, Previous, Temporal};
use crate::shared::View;

/// For this many frames after a change of the scene or its light, histories are kept short.
const RESPONSE_FRAMES: u32 = 8;

/// The step of the R2 sequence (Roberts 2018), any run of which covers a square evenly.
const JITTER_STEP: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);

/// What a renderer remembers from one picture to the next.
#[derive(Default)]
pub struct Memory {
    /// The last picture that was rendered with history.
    pub last_picture: Option<LastFrame>,
    /// The last run of users' passes that has kept its history.
    pub last_passes: Option<Revision>,
}

impl Memory {
    /// The identity of the next run of users' passes, and of the one that it follows.
    pub fn link(&self, plan: &RenderPlan) -> Link {
        Link { id: Revision::next(), follows: self.last_passes.filter(|_| plan.keeps_pass_history) }
    }
}

/// What a renderer remembers of a frame. The backends keep its images, under its `id`.
#[derive(Clone)]
pub struct LastFrame {
    pub id: Revision,
    /// The number of frames before it.
    index: u32,
    pose: Pose,
    scene: Arc<ScenePose>,
    surroundings: Surroundings,
    /// The lighting model, and whether it has TAA. A history is of no use to another.
    kind: (Lighting, bool),
    /// The number of frames since the scene or its light last changed.
    frames_since_change: u32,
    /// The scene space of the first frame.
    first_space: SceneSpace,
}

/// The settings that change a picture's light.
#[derive(Clone, PartialEq)]
struct Surroundings {
    sky: Sky,
    placement: SkyPlacement,
    sun: (Vec3, f32),
    ground_height: Option<f64>,
    background: Background,
    bounces: Option<u32>,
}

/// One picture's place among the frames of a moving picture.
pub struct Timeline {
    /// The last frame of the picture before, which is where motion vectors lead.
    before: Option<LastFrame>,
    /// The last frame that has been rendered, if the next can build on its images.
    last: Option<LastFrame>,
    scene: Option<Arc<ScenePose>>,
}

impl Timeline {
    /// Follows `before` if the plan keeps history, and that frame is of this scene. `has_images` says
    /// whether the backend still has a frame's images.
    pub fn new(
        before: Option<&LastFrame>,
        scene: &FlatScene,
        plan: &RenderPlan,
        has_images: impl Fn(Revision) -> bool,
    ) -> Self {
        let before = before.filter(|frame| plan.keeps_history && frame.scene.is_of(scene));
        let last = before
            .filter(|frame| frame.kind == (plan.lighting, plan.has_taa) && has_images(frame.id));
        let is_same = |frame: &&LastFrame| frame.scene.revisions == scene.revisions();
        let pose = before.filter(is_same).map(|frame| frame.scene.clone());
        Self { before: before.cloned(), last: last.cloned(), scene: pose }
    }

    pub fn has_history(&self) -> bool {
        self.last.is_some()
    }

    pub fn last_id(&self) -> Option<Revision> {
        self.last.as_ref().map(|last| last.id)
    }

    /// The number of the next frame.
    pub fn index(&self) -> u32 {
        self.last.as_ref().map_or(0, |last| last.index.wrapping_add(1))
    }

    /// Shifts a sample's offset from its pixel's centre to where it lies in the next frame.
    pub fn jitter(&self, offset: DVec2) -> DVec2 {
        jitter_of(self.index(), offset)
    }

    /// The picture before, as motion vectors need it. Without one, nothing has moved.
    pub fn picture_before(&self, scene: &FlatScene, plan: &RenderPlan, view: &View) -> Previous {
        previous(self.before.as_ref(), scene, plan, view)
    }

    /// What the plan's passes need to run, if it has any.
    pub fn pass_request(
        &self,
        scene: &FlatScene,
        plan: &RenderPlan,
        link: Link,
    ) -> Option<PassRequest> {
        let view = plan.has_passes().then(|| plan.view(&plan.pose, plan.aov_offset))?;
        let reads_motion = plan.passes.iter().any(|pass| pass.program.block.reads_aov(Aov::Motion));
        Some(PassRequest {
            view,
            link,
            previous: reads_motion.then(|| self.picture_before(scene, plan, &view)),
        })
    }

    /// Describes the next frame, of this many samples, to the temporal effects. Also returns what to remember of it.
    pub fn next_frame(
        &mut self,
        scene: &FlatScene,
        plan: &RenderPlan,
        view: &View,
        samples: u32,
    ) -> (Temporal, LastFrame) {
        let (frame, last) = (self.describe(scene, plan), self.last.as_ref());
        let from_scene = |to: SceneSpace| -> Vec4 {
            to.point(plan.space.centre).extend(plan.space.radius / to.radius).as_vec4()
        };
        let jitter = |frame: &LastFrame| jitter_of(frame.index, DVec2::ZERO).as_vec2();
        let temporal = Temporal {
            id: frame.id,
            follows: last.map(|last| last.id),
            index: frame.index,
            previous: previous(last, scene, plan, view),
            previous_from_scene: from_scene(last.unwrap_or(&frame).scene.space),
            first_from_scene: from_scene(frame.first_space),
            jitter_change: jitter(last.unwrap_or(&frame)) - jitter(&frame),
            has_changed: frame.frames_since_change == 0,
            is_changing: frame.frames_since_change < RESPONSE_FRAMES,
            sample_weights: match samples {
                2.. => Vec4::splat(samples as f32 / 4.0),
                _ => Vec4::AXES[jitter(&frame).cmpge(Vec2::ZERO).bitmask() as usize],
            },
        };
        (temporal, frame)
    }

    /// Notes that a frame of [`Self::next_frame`] has been rendered.
    pub fn advance(&mut self, frame: LastFrame) {
        self.last = Some(frame);
    }

    /// What the next picture needs to know of this one, which is finished.
    pub fn finish(&mut self, scene: &FlatScene, plan: &RenderPlan) -> LastFrame {
        let own = self.last.clone().filter(|_| self.has_own_frame());
        own.unwrap_or_else(|| self.describe(scene, plan))
    }

    /// Forgets the frames of this picture, which is to start again.
    pub fn restart(&mut self) {
        if self.has_own_frame() {
            self.last = None;
        }
    }

    /// Whether the last frame is one of this picture, and not of the picture before.
    fn has_own_frame(&self) -> bool {
        self.last_id() != self.before.as_ref().map(|before| before.id)
    }

    fn describe(&mut self, scene: &FlatScene, plan: &RenderPlan) -> LastFrame {
        let surroundings = Surroundings {
            sky: plan.sky.clone(),
            placement: plan.sky_placement,
            sun: (plan.sun.direction, plan.sun.irradiance),
            ground_height: plan.ground_height,
            background: plan.background,
            bounces: plan.paths.map(|paths| paths.bounces),
        };
        let frames_since_change = self.last.as_ref().map_or(RESPONSE_FRAMES, |last| {
            let is_same =
                last.scene.revisions == scene.revisions() && last.surroundings == surroundings;
            if is_same { last.frames_since_change.saturating_add(1) } else { 0 }
        });
        LastFrame {
            id: Revision::next(),
            index: self.index(),
            pose: plan.pose,
            scene: self.scene.get_or_insert_with(|| Arc::new(ScenePose::of(scene))).clone(),
            surroundings,
            kind: (plan.lighting, plan.has_taa),
            frames_since_change,
            first_space: self.last.as_ref().map_or(plan.space, |last| last.first_space),
        }
    }
}

/// Every four frames sample each quarter of the pixel once, at a point that the R2 sequence moves. Their order
/// is random: a steady motion would keep in step with a regular one, and always be sampled at the same points.
fn jitter_of(index: u32, offset: DVec2) -> DVec2 {
    let (round, mut quarters) = (index / 4, [0, 1, 2, 3]);
    quarters.sort_by_key(|&quarter| pcg_hash(4 * round + quarter));
    let quarter = quarters[index as usize % 4];
    let corner = UVec2::new(quarter % 2, quarter / 2).as_dvec2();
    let within = (JITTER_STEP * f64::from(round) + 0.25 + corner.yx() / 2.0).fract_gl();
    (offset + (corner + within) / 2.0).fract_gl() - 0.5
}

/// The PCG hash, from Jarzynski and Olano, "Hash Functions for GPU Rendering" (2020).
fn pcg_hash(value: u32) -> u32 {
    let state = value.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (state >> ((state >> 28) + 4) ^ state).wrapping_mul(277_803_737);
    word >> 22 ^ word
}

/// The camera and the scene of `frame`, as seen from a frame with this view.
fn previous(
    frame: Option<&LastFrame>,
    scene: &FlatScene,
    plan: &RenderPlan,
    view: &View,
) -> Previous {
    let (pose, space) =
        frame.map_or((&plan.pose, &plan.space), |frame| (&frame.pose, &frame.scene.space));
    Previous {
        view: View {
            axis_pixel: view.axis_pixel
                + (pose.film.shift - plan.pose.film.shift).as_vec2() * view.size.as_vec2(),
            ..view_from_pose(pose, space, view.size, DVec2::ZERO)
        },
        tables: Arc::new(frame.map(|frame| frame.scene.tables_for(scene)).unwrap_or_default()),
    }
}
