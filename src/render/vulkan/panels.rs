//! The panels of a triptych: their columns, their pass groups and their times.

use std::ops::Range;

use crate::render::Pipeline;

/// The columns of the picture that a panel takes.
pub fn columns_of(panel: usize, width: u32) -> Range<u32> {
    let edge = |panel: usize| panel as u32 * width / 3;
    edge(panel)..edge(panel + 1)
}

/// The name of a panel's pass group.
pub fn group_of(panel: usize, pipeline: Pipeline) -> String {
    format!("{} panel: {pipeline}", ["left", "middle", "right"][panel])
}

/// Each panel's label, with the time of its passes in a frame.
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
