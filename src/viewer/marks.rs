//! What is drawn over the picture: the selection's outline, the frustum of frozen culling, and a debug view's legend.

use egui::{Align2, Color32, FontId, Mesh, Painter, Rect, Stroke, pos2, vec2};
use glam::{DMat4, DVec3, DVec4};
use triptych_picture::Picture;

use crate::ResolvedCamera;

const SELECTED: Color32 = Color32::from_rgb(255, 160, 0);
const FRUSTUM: Color32 = Color32::from_rgb(0, 255, 255);

/// The pixels of an instance that border on anything else, as runs along the rows of a picture of size 1×1.
pub fn outline(instances: &Picture, instance: u32) -> Vec<Rect> {
    let (ids, width, height) = (
        instances.ids().unwrap_or_default(),
        instances.width() as usize,
        instances.height() as usize,
    );
    let is_inside =
        |x: usize, y: usize| x < width && y < height && ids[y * width + x] == instance as i32;
    let is_edge = |x: usize, y: usize| {
        is_inside(x, y)
            && ![(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)]
                .iter()
                .all(|&(x, y)| is_inside(x, y))
    };
    let corner = |x: usize, y: usize| pos2(x as f32 / width as f32, y as f32 / height as f32);
    let runs = (0..height).flat_map(|y| {
        let starts = (0..width).filter(move |&x| is_edge(x, y) && !is_edge(x.wrapping_sub(1), y));
        starts.map(move |start| {
            Rect::from_min_max(
                corner(start, y),
                corner((start..width).find(|&x| !is_edge(x, y)).unwrap_or(width), y + 1),
            )
        })
    });
    runs.collect()
}

pub fn draw_outline(painter: &Painter, view: Rect, runs: &[Rect]) {
    let mut mesh = Mesh::default();
    for run in runs {
        let [min, max] = [run.min, run.max].map(|corner| view.lerp_inside(corner.to_vec2()));
        mesh.add_colored_rect(Rect::from_min_max(min, max + vec2(1.0, 1.0)), SELECTED);
    }
    painter.add(mesh);
}

/// Draws the edges of one camera's frustum as another sees them.
pub fn draw_frustum(
    painter: &Painter,
    view: Rect,
    frustum: &ResolvedCamera,
    seen_from: &ResolvedCamera,
) {
    let clip_from_world = |camera: &ResolvedCamera| {
        DMat4::from_cols_array_2d(&camera.projection)
            * DMat4::from_cols_array_2d(&camera.world_to_camera)
    };
    let (world_from_frozen, clip) =
        (clip_from_world(frustum).inverse(), clip_from_world(seen_from));
    let corner = |bits: usize| {
        let ndc = DVec3::from([1, 2, 4].map(|axis| if bits & axis == 0 { -1.0 } else { 1.0 }));
        clip * world_from_frozen.project_point3(ndc).extend(1.0)
    };
    let edges = (0..8)
        .flat_map(|from| [1, 2, 4].map(|axis| [from, from | axis]))
        .filter(|[from, to]| from != to);
    for ends in edges.filter_map(|ends| clip_line(ends.map(corner))) {
        let on_screen = |end: DVec4| {
            view.center()
                + vec2((end.x / end.w) as f32, -(end.y / end.w) as f32) * view.size() / 2.0
        };
        painter.line_segment(ends.map(on_screen), Stroke::new(1.5, FRUSTUM));
    }
}

/// Clips a line in clip space to the near plane and to the picture's sides.
fn clip_line(ends: [DVec4; 2]) -> Option<[DVec4; 2]> {
    let planes =
        [DVec4::Z, DVec4::X, DVec4::NEG_X, DVec4::Y, DVec4::NEG_Y].map(|normal| normal + DVec4::W);
    planes.into_iter().try_fold(ends, |[a, b], plane| {
        let (from, to) = (plane.dot(a), plane.dot(b));
        let crossing = || a.lerp(b, from / (from - to));
        match (from >= 0.0, to >= 0.0) {
            (true, true) => Some([a, b]),
            (true, false) => Some([a, crossing()]),
            (false, true) => Some([crossing(), b]),
            (false, false) => None,
        }
    })
}

/// Draws a title and a row for each colour, 0xRRGGBB, in the viewport's top right corner.
pub fn draw_legend(painter: &Painter, view: Rect, title: String, entries: Vec<(u32, String)>) {
    const ROW: f32 = 15.0;
    let layout = |text| painter.layout_no_wrap(text, FontId::proportional(12.0), Color32::WHITE);
    let rows = Vec::from_iter(
        [(None, layout(title))]
            .into_iter()
            .chain(entries.into_iter().map(|(color, text)| (Some(color), layout(text)))),
    );
    let size = vec2(
        rows.iter().map(|(_, text)| text.size().x).fold(0.0, f32::max) + ROW,
        ROW * rows.len() as f32,
    );
    let plate = Align2::RIGHT_TOP.anchor_size(view.right_top() + vec2(-10.0, 10.0), size);
    painter.rect_filled(plate.expand(5.0), 3.0, Color32::from_rgba_unmultiplied(50, 50, 50, 235));
    for (row, (color, text)) in rows.into_iter().enumerate() {
        let corner = plate.min + vec2(0.0, ROW * row as f32);
        if let Some([_, red, green, blue]) = color.map(u32::to_be_bytes) {
            painter.rect_filled(
                Rect::from_min_size(corner + vec2(0.0, 2.0), vec2(10.0, 10.0)),
                0.0,
                Color32::from_rgb(red, green, blue),
            );
        }
        painter.galley(
            corner + vec2(if color.is_some() { ROW } else { 0.0 }, 0.0),
            text,
            Color32::WHITE,
        );
    }
}
