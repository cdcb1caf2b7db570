//! Declares users' passes in a frame's graph. Their blocks give every access.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use glam::{UVec2, UVec3};
use triptych_pass::{At, COLOR, ImageKind, MAX_PASS_IMAGES, Named, PassDescription, PassKind, Use};
use triptych_picture::Aov;

use super::effect::{UserPasses, size_of_image};
use super::pass::Pass;
use super::raster::DrawInputs;
use crate::gpu::{Format, FormatUse, StaticBuffer};
use crate::graph::{self, Buffer, Call, Draw, Graph, Image, Load};
use crate::passes::accel::{Imported, SceneAccel};
use crate::passes::history::{Link, Previous};
use crate::passes::{Budget, ViewContext};
use crate::shared::{DescriptorIndex, PassFrame, PassPush, PassScene, StorageIndex, Sun};

/// For each AOV of indices that the passes need, the table that gives its values.
pub type IndexTables<'a> = HashMap<Aov, &'a StaticBuffer>;

/// What a frame offers to users' passes. Its view covers the picture, and has no jitter.
pub struct ChainInputs<'a, 'b> {
    pub passes: &'b [Pass],
    pub context: &'b ViewContext<'a>,
    pub visibility: &'b Image,
    pub frame: PassFrame,
    pub link: Link,
    /// The picture before, if a pass reads motion vectors.
    pub previous: Option<&'b Previous>,
    pub sun: Sun,
    pub accel: Option<&'a SceneAccel>,
    pub index_tables: &'b IndexTables<'a>,
}

/// The passes of one frame, and the images that they have made so far.
pub struct Chain<'a, 'b> {
    effect: &'a UserPasses,
    inputs: ChainInputs<'a, 'b>,
    /// The latest contents of `color` and of each scratch image. Each write makes a new image.
    latest: HashMap<String, Image>,
    aovs: HashMap<Aov, Image>,
}

/// What the passes of one file share.
struct FileInputs {
    frame: Buffer,
    params: Buffer,
    rays: Option<Imported>,
    previous: HashMap<String, Image>,
}

impl<'a, 'b> Chain<'a, 'b> {
    pub fn new(effect: &'a UserPasses, inputs: ChainInputs<'a, 'b>) -> Self {
        Self { effect, inputs, latest: HashMap::new(), aovs: HashMap::new() }
    }

    /// Declares the passes that run `at` one place. `given` has `color` there, and any other image of the frame that
    /// they may read. Returns the new colour, if they have written one.
    pub fn run(
        &mut self,
        graph: &mut Graph<'a>,
        budget: &mut Budget,
        at: At,
        given: &[(&str, &Image)],
    ) -> Result<Option<Image>> {
        let passes = self.inputs.passes.iter().enumerate();
        for (index, file) in passes.filter(|(_, file)| file.program.block.at == at) {
            graph.begin_group(&file.program.name());
            let (shared, histories) = self.begin_file(graph, index, file);
            for pass in 0..file.program.block.passes.len() {
                self.declare(graph, budget, (file, &shared), pass, given)?;
            }
            for (name, mut history) in histories {
                graph.copy_image(&self.latest[&name], &mut history);
            }
        }
        Ok(self.latest.remove(COLOR))
    }

    /// Declares what a file's passes share. Also returns the history images that this frame is to fill.
    fn begin_file(
        &self,
        graph: &mut Graph<'a>,
        index: usize,
        Pass { program, values }: &Pass,
    ) -> (FileInputs, Vec<(String, Image)>) {
        let (block, effect) = (&program.block, self.effect);
        let (mut previous, mut histories, mut has_history) =
            (HashMap::new(), Vec::new(), block.history().next().is_some());
        for Named { name, .. } in block.history() {
            previous.entry(name.clone()).or_insert_with(|| {
                let (latest, before) =
                    effect.histories[&(program.revision, index, name.clone())].of(self.inputs.link);
                let latest = graph.import_image(latest);
                let before = before
                    .filter(|slot| slot.size == latest.size)
                    .map(|slot| graph.import_image(&slot.images));
                has_history &= before.is_some();
                let before = before.unwrap_or_else(|| {
                    let mut empty = graph.image(
                        &format!("empty history of {name}"),
                        latest.size,
                        latest.format,
                    );
                    graph.clear(&mut empty);
                    empty
                });
                histories.push((name.clone(), latest));
                before
            });
        }

        let params = block.params.iter().zip(values).map(|(param, value)| param.words(value));
        let textures = program.textures.iter().map(|(texture, sampler)| {
            let uploaded = &effect.textures[&texture.revision];
            let UVec2 { x: width, y: height } = uploaded.image.shape.size;
            [uploaded.index().slot(), effect.samplers[sampler].index().slot(), width, height]
        });
        let shared = FileInputs {
            frame: graph.upload(
                "pass frame",
                &PassFrame { has_history: has_history.into(), ..self.inputs.frame },
            ),
            params: graph.upload_all("parameters", &Vec::from_iter(params.chain(textures))),
            rays: self
                .inputs
                .accel
                .filter(|_| block.uses(Use::Rays))
                .map(|accel| accel.import(graph)),
            previous,
        };
        (shared, histories)
    }

    fn declare(
        &mut self,
        graph: &mut Graph<'a>,
        budget: &mut Budget,
        (file, shared): (&Pass, &FileInputs),
        index: usize,
        given: &[(&str, &Image)],
    ) -> Result<()> {
        let (block, (program, requirements)) = (&file.program.block, &file.program.shaders[index]);
        let description = &block.passes[index];
        description.reads.iter().for_each(|image| self.write_aov(graph, image.what));
        let converted = description
            .reads
            .iter()
            .map(|image| self.convert(graph, image, given))
            .collect::<Result<Vec<_>>>()?;
        let mut targets = self.make_targets(graph, file, index, given);
        let ChainInputs { context, visibility, .. } = self.inputs;
        let mut draw = match description.kind {
            PassKind::Raster(raster) => Some(self.effect.drawer.prepare(
                graph,
                budget,
                context,
                visibility,
                raster,
                &targets[0],
            )),
            _ => None,
        };

        let mut pass = match description.kind {
            PassKind::Raster(raster) if raster.has_mesh_shader => {
                graph.mesh_draw(&description.label)
            }
            PassKind::Raster(_) => graph.vertex_draw(&description.label),
            _ => graph.compute(&description.label),
        };
        let reads = description
            .reads
            .iter()
            .zip(&converted)
            .filter_map(|(image, converted)| converted.as_ref().or(self.find(image, given)));
        let mut indices = Vec::from_iter(
            reads
                .chain(description.history.iter().map(|image| &shared.previous[&image.name]))
                .map(|image| pass.read(image)),
        );
        indices.extend(
            targets
                .iter_mut()
                .take(description.stores().len())
                .map(|target| pass.read_write(target)),
        );
        indices.resize(MAX_PASS_IMAGES, StorageIndex::default());
        let size = targets[0].size;
        let push = PassPush {
            size,
            images: std::array::from_fn(|slot| indices[slot]),
            ..self.bind(&mut pass, file, shared, draw.as_ref())
        };

        match (description.kind, &mut draw) {
            (PassKind::Raster(raster), Some(DrawInputs { arguments, depth, .. })) => {
                let (call, push) = (
                    if raster.has_mesh_shader { Call::MeshTasks } else { Call::Vertices },
                    bytemuck::bytes_of(&push).into(),
                );
                let draws = vec![Draw {
                    program: program.clone(),
                    is_double_sided: false,
                    push,
                    call,
                    arguments,
                    offset: 0,
                }];
                pass.draw(
                    (&mut targets[0], Load::Keep),
                    depth.as_mut().map(|(image, load)| (image, *load)),
                    [UVec2::ZERO, size],
                    draws,
                );
            }
            (PassKind::Compute(Some(groups)), _) => {
                pass.dispatch(program.clone(), groups.map(u32::from).into(), push)
            }
            _ => {
                let [width, height, _] = requirements[0].local_size;
                pass.dispatch(
                    program.clone(),
                    UVec3::new(size.x.div_ceil(width), size.y.div_ceil(height), 1),
                    push,
                );
            }
        }
        self.latest.extend(description.writes.iter().map(|image| image.name.clone()).zip(targets));
        Ok(())
    }

    /// The image that a pass reads under a name. `check_order` has made sure that there is one.
    fn find<'i>(
        &'i self,
        image: &Named<ImageKind>,
        given: &[(&str, &'i Image)],
    ) -> Option<&'i Image> {
        match image.what {
            ImageKind::Aov(aov) => self.aovs.get(&aov),
            _ => self
                .latest
                .get(&image.name)
                .or(given.iter().find(|(name, _)| *name == image.name).map(|&(_, image)| image)),
        }
    }

    /// Writes the image of an AOV, for the first pass that reads it.
    fn write_aov(&mut self, graph: &mut Graph, kind: ImageKind) {
        let (ImageKind::Aov(aov), ChainInputs { context, visibility, previous, index_tables, .. }) =
            (kind, &self.inputs)
        else {
            return;
        };
        self.aovs.entry(aov).or_insert_with(|| match aov.is_index() {
            true => self.effect.aov.write_indices(graph, visibility, aov, index_tables[&aov]),
            false => self.effect.aov.write(graph, context, visibility, aov, *previous),
        });
    }

    /// A copy of another file's image, if that has to be converted to the format that this one's code loads.
    fn convert(
        &self,
        graph: &mut Graph,
        image: &Named<ImageKind>,
        given: &[(&str, &Image)],
    ) -> Result<Option<Image>> {
        let from = self
            .find(image, given)
            .filter(|from| image.what == ImageKind::Foreign && from.format != Format::Rgba32Float);
        let Some(from) = from else { return Ok(None) };
        let (usage, Named { name, place, .. }) = (FormatUse::BlitSource, image);
        ensure!(
            graph.device.supports(from.format, usage),
            "{place}: the device does not support {} {usage}, so declare `{name}` in this file too",
            from.format
        );
        let mut converted =
            graph.image(&format!("{name} as rgba32f"), from.size, Format::Rgba32Float);
        graph.copy_image(from, &mut converted);
        Ok(Some(converted))
    }

    /// Makes the images that a pass writes. One that it may write only in part starts as the last one of its name, or as zero.
    fn make_targets(
        &self,
        graph: &mut Graph,
        file: &Pass,
        index: usize,
        given: &[(&str, &Image)],
    ) -> Vec<Image> {
        let block = &file.program.block;
        let PassDescription { label, kind, writes, .. } = &block.passes[index];
        let targets = writes.iter().enumerate().map(|(position, image)| {
            let mut later = block.passes[index + 1..].iter().flat_map(|pass| &pass.writes);
            let is_final =
                image.what != ImageKind::Color && later.all(|other| other.name != image.name);
            let name =
                if is_final { image.name.clone() } else { format!("{} after {label}", image.name) };
            let mut target = graph.image(
                &name,
                size_of_image(image.what, self.inputs.context.view.size),
                image.what.format(block.at),
            );
            match self
                .find(image, given)
                .filter(|earlier| (earlier.size, earlier.format) == (target.size, target.format))
            {
                _ if position == 0 && matches!(kind, PassKind::Pixels) => {}
                Some(earlier) => graph.copy_image(earlier, &mut target),
                None => graph.clear(&mut target),
            }
            target
        });
        targets.collect()
    }

    /// Declares all that a pass reads besides its images.
    fn bind(
        &self,
        pass: &mut graph::Pass,
        file: &Pass,
        shared: &FileInputs,
        draw: Option<&DrawInputs>,
    ) -> PassPush {
        let (ChainInputs { context, visibility, sun, index_tables, .. }, block) =
            (&self.inputs, &file.program.block);
        let rays = shared.rays.as_ref().map(|rays| rays.read(pass)).unwrap_or_default();
        let scene = PassScene {
            sun_direction: sun.direction,
            sun_irradiance: sun.irradiance,
            tables: pass.read(&context.tables),
            instance_numbers: index_tables
                .get(&Aov::Instance)
                .map(|table| pass.read_static("instance numbers", table.index()))
                .unwrap_or_default(),
            visibility: pass.read_optional(block.uses(Use::Surface).then_some(*visibility)),
            anisotropy: context.anisotropy,
            light_table: pass.read_static("lights", context.scene.lights.index()),
            light_count: context.scene.light_count,
            ray_geometries: rays.geometries,
            ..Default::default()
        };
        let scene = draw.map_or(scene, |draw| draw.read(pass, scene));
        PassPush {
            frame: pass.read(&shared.frame),
            params: pass.read(&shared.params),
            tlas: rays.tlas,
            scene: pass.upload("pass scene", &scene),
            view: pass.read(&context.view_buffer),
            with: self.effect.samplers[&Default::default()].index(),
            ..Default::default()
        }
    }
}
