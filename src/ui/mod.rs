//! Text and shapes for the overlay pass, laid out by egui. The viewer and saved triptychs share it.

pub mod labels;
pub mod painter;
