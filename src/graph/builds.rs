//! The passes that build acceleration structures.

use ash::vk::PipelineStageFlags2 as Stage;

use super::model::{ResourceId, Usage};
use super::{Blases, Graph, Persistent};
use crate::gpu::{Accel, AccelInput, Queries};

impl<'a> Graph<'a> {
    /// Adds a pass that builds BLASes from static geometry, and given `sizes` one that queries their
    /// compacted sizes.
    pub fn build_blases(
        &mut self,
        inputs: &'a [AccelInput],
        targets: &'a Persistent<Vec<Accel>>,
        sizes: Option<&'a Queries>,
    ) {
        let built = self.import_blases(targets);
        self.build("build BLASes", inputs, &targets.resource, built.0, &[]);
        let Some(sizes) = sizes else { return };
        let mut pass = self.pass("query compacted sizes", Stage::NONE);
        pass.declare(built.0, Usage::BuildSource);
        pass.mark_side_effects();
        pass.record(move |context| {
            context.commands.query_compacted_sizes(&targets.resource, sizes);
            Ok(())
        });
    }

    /// Adds a pass that copies each BLAS of `from`, compacted, into its counterpart in `to`.
    pub fn compact(&mut self, from: &'a Persistent<Vec<Accel>>, to: &'a Persistent<Vec<Accel>>) {
        let [source, destination] = [from, to].map(|accels| self.import_blases(accels));
        let mut pass = self.pass("compact BLASes", Stage::NONE);
        pass.declare(source.0, Usage::BuildSource);
        pass.declare(destination.0, Usage::BuildDestination);
        pass.record(move |context| {
            from.resource
                .iter()
                .zip(&to.resource)
                .for_each(|(from, to)| context.commands.compact(from, to));
            Ok(())
        });
    }

    pub fn build_tlas(
        &mut self,
        input: &'a AccelInput,
        target: &'a Persistent<Accel>,
        blases: &[Blases],
    ) {
        let tlas = self.import_tlas(target);
        let (inputs, targets) =
            (std::slice::from_ref(input), std::slice::from_ref(&target.resource));
        self.build("build TLAS", inputs, targets, tlas.0, blases);
    }

    fn build(
        &mut self,
        name: &str,
        inputs: &'a [AccelInput],
        targets: &'a [Accel],
        id: ResourceId,
        blases: &[Blases],
    ) {
        let size: u64 = inputs.iter().map(|input| input.sizes(self.device).1).sum();
        let scratch = self.bytes("build scratch", size + self.device.limits().scratch_alignment).id;
        let mut pass = self.pass(name, Stage::NONE);
        blases.iter().for_each(|blas| pass.declare(blas.0, Usage::BuildSource));
        pass.declare(id, Usage::BuildDestination);
        pass.declare(scratch, Usage::BuildScratch);
        pass.record(move |context| {
            context.commands.build(inputs.iter().zip(targets), context.resources.buffer(scratch));
            Ok(())
        });
    }
}
