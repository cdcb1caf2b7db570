//! The passes that build acceleration structures.

use ash::vk::PipelineStageFlags2 as Stage;

use super::model::{ResourceId, Usage};
use super::{Blases, Graph, Persistent};
use crate::gpu::{Accel, AccelInput, Queries};

impl<'a> Graph<'a> {
    /// A pass that builds bottom levels from static geometry, and one that measures how small
    /// each can be made.
    pub fn build_blases(
        &mut self,
        inputs: &'a [AccelInput],
        targets: &'a Persistent<Vec<Accel>>,
        sizes: &'a Queries,
    ) {
        let built = self.import_blases(targets);
        self.build("build bottom levels", inputs, &targets.resource, built.0, &[]);
        let mut pass = self.pass("measure bottom levels", Stage::NONE);
        pass.declare(built.0, Usage::BuildSource);
        pass.keep();
        pass.record(move |frame| {
            frame.commands.measure_compacted(&targets.resource, sizes);
            Ok(())
        });
    }

    pub fn compact(&mut self, from: &'a Persistent<Vec<Accel>>, to: &'a Persistent<Vec<Accel>>) {
        let [source, destination] = [from, to].map(|accels| self.import_blases(accels));
        let mut pass = self.pass("compact bottom levels", Stage::NONE);
        pass.declare(source.0, Usage::BuildSource);
        pass.declare(destination.0, Usage::BuildDestination);
        pass.record(move |frame| {
            from.resource
                .iter()
                .zip(&to.resource)
                .for_each(|(from, to)| frame.commands.compact(from, to));
            Ok(())
        });
    }

    pub fn build_tlas(
        &mut self,
        input: &'a AccelInput,
        target: &'a Persistent<Accel>,
        over: &[Blases],
    ) {
        let top = self.import_tlas(target);
        let (inputs, targets) =
            (std::slice::from_ref(input), std::slice::from_ref(&target.resource));
        self.build("build top level", inputs, targets, top.0, over);
    }

    fn build(
        &mut self,
        name: &str,
        inputs: &'a [AccelInput],
        targets: &'a [Accel],
        id: ResourceId,
        over: &[Blases],
    ) {
        let size: u64 = inputs.iter().map(|input| input.sizes(self.device).1).sum();
        let scratch = self.bytes("build scratch", size + self.device.limits().scratch_alignment).id;
        let mut pass = self.pass(name, Stage::NONE);
        over.iter().for_each(|bottom| pass.declare(bottom.0, Usage::BuildSource));
        pass.declare(id, Usage::BuildDestination);
        pass.declare(scratch, Usage::BuildScratch);
        pass.record(move |frame| {
            frame.commands.build(inputs.iter().zip(targets), frame.resources.buffer(scratch));
            Ok(())
        });
    }
}
