//! The panels of a triptych: their columns, their pass groups and their times.

use std::ops::Range;

use crate::render::Pipeline;

/// The pixel columns of a triptych's `panel`, from 0 to 2, in a picture of this `width`.
pub fn columns_of(panel: usize, width: u32) -> Range<u32> {
    let edge = |panel: usize| panel as u32 * width / 3;
    edge(panel)..edge(panel + 1)
}

/// The name of the render graph's pass group for a triptych's `panel`, from 0 to 2.
pub fn group_of(panel: usize, pipeline: Pipeline) -> String {
    format!("{} panel: {pipeline}", ["left", "middle", "right"][panel])
}

/// The labels of a triptych's panels, each with the total time of its passes in `times`.
#[cfg(feature = "viewer")]
pub fn panels_of(
    pipelines: [Pipeline; 3],
    times: &[crate::graph::PassTime],
) -> [crate::ui::labels::Panel; 3] {
    std::array::from_fn(|panel| {
        let group = group_of(panel, pipelines[panel]);
        let own = times.iter().filter(|time| time.group == group);
        let milliseconds = own.map(|time| time.milliseconds).reduce(|a, b| a + b);
        crate::ui::labels::Panel { name: pipelines[panel].to_string(), milliseconds }
    })
}
