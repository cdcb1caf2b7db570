//! The tab of the scene: a tree of its nodes and lights, and editors for what is selected.

use egui::{CollapsingHeader, DragValue, Grid, ScrollArea, Slider, Ui};

use super::widgets::section;
use crate::viewer::choices::{ActiveScene, model_of};
use crate::viewer::selection::{Selection, material_name};
use crate::{Light, LightKind, Material, Result};

/// The height in points of a list, beyond which it scrolls.
const LIST_HEIGHT: f32 = 130.0;

pub fn show(ui: &mut Ui, active: &mut ActiveScene) -> Result<()> {
    let model =
        CollapsingHeader::new(egui::RichText::new(active.scene.name()).strong()).id_salt("model");
    model.default_open(true).show(ui, |ui| {
        nodes(ui, active);
        lights(ui, active);
    });
    let ActiveScene { scene, selection, is_edited, .. } = active;
    let (mut outcome, revisions) = (Ok(()), scene.flat().revisions());
    match selection {
        None => _ = ui.weak("Click a surface or a row to select it."),
        Some(Selection::Light(id)) => {
            let (id, mut light) = (*id, scene.light(*id)?);
            section(ui, "Light", |ui| {
                outcome =
                    if edit_light(ui, &mut light) { scene.set_light(id, light) } else { Ok(()) }
            });
        }
        Some(Selection::Instance(selected)) => {
            let before = selected.edit;
            section(ui, "Transform", |ui| {
                Grid::new("transform").spacing([4.0, 3.0]).show(ui, |ui| {
                    vector(
                        ui,
                        "Move",
                        &mut selected.edit.translation,
                        0.005 * scene.flat().space().radius,
                        f64::MIN,
                    );
                    vector(ui, "Rotate", &mut selected.edit.degrees, 1.0, f64::MIN);
                    vector(ui, "Scale", &mut selected.edit.scale, 0.01, 0.001);
                });
            });
            selected.apply(before, scene)?;
            let (id, mut material) =
                (selected.material, scene.material(selected.material)?.clone());
            section(ui, "Material", |ui| {
                ui.weak(material_name(scene, id));
                outcome = if edit_material(ui, &mut material) {
                    scene.set_material(id, material)
                } else {
                    Ok(())
                };
            });
        }
    }
    *is_edited |= scene.flat().revisions() != revisions;
    outcome
}

/// Lists each node that places a mesh. Under the selected one are its primitives.
fn nodes(ui: &mut Ui, active: &mut ActiveScene) {
    let selected = if let Some(Selection::Instance(selected)) = &active.selection {
        Some((selected.node, selected.instance))
    } else {
        None
    };
    let (count, mut clicked) = (active.first_instances.len() - 1, None);
    let (open, parts) =
        selected.map_or((count, 0..0), |(node, _)| (node, active.instances_of(node)));
    CollapsingHeader::new(format!("Nodes ({count})")).id_salt("nodes").default_open(true).show(
        ui,
        |ui| {
            let mut list = ScrollArea::vertical()
                .id_salt("node list")
                .max_height(LIST_HEIGHT)
                .auto_shrink([false, true]);
            let row_height = ui.spacing().interact_size.y;
            if std::mem::take(&mut active.reveals_selection) {
                list = list.vertical_scroll_offset(
                    open.saturating_sub(1) as f32 * (row_height + ui.spacing().item_spacing.y),
                );
            }
            list.show_rows(ui, row_height, count + parts.len(), |ui, rows| {
                for row in rows {
                    let (text, instance, is_selected) =
                        match row.checked_sub(open + 1).map(|part| parts.start + part as u32) {
                            Some(instance) if parts.contains(&instance) => {
                                let material = active
                                    .scene
                                    .instances()
                                    .nth(instance as usize)
                                    .map(|found| material_name(&active.scene, found.material));
                                (
                                    format!("      {instance}: {}", material.unwrap_or_default()),
                                    instance,
                                    selected == Some((open, instance)),
                                )
                            }
                            below => {
                                let node = if below.is_some() { row - parts.len() } else { row };
                                let model = model_of(&active.scene);
                                let names = [
                                    &model.placements[node].name,
                                    &model.meshes[model.placements[node].mesh.0].name,
                                ];
                                let name = names.into_iter().find(|name| !name.is_empty());
                                (
                                    name.cloned().unwrap_or_else(|| format!("node {node}")),
                                    active.first_instances[node],
                                    false,
                                )
                            }
                        };
                    clicked = clicked
                        .or(ui.selectable_label(is_selected, text).clicked().then_some(instance));
                }
            });
        },
    );
    if clicked.is_some() {
        active.select(clicked);
    }
}

fn lights(ui: &mut Ui, ActiveScene { scene, selection, .. }: &mut ActiveScene) {
    let count = scene.flat().lights().count();
    CollapsingHeader::new(format!("Lights ({count})")).id_salt("lights").default_open(count > 0).show(ui, |ui| {
        let list = ScrollArea::vertical().id_salt("light list").max_height(LIST_HEIGHT / 2.0).auto_shrink([false, true]);
        list.show_rows(ui, ui.spacing().interact_size.y, count, |ui, rows| {
            for (index, (id, light)) in scene.lights().enumerate().skip(rows.start).take(rows.len()) {
                let name = if light.name.is_empty() { format!("light {index}") } else { light.name };
                if ui.selectable_label(matches!(selection, Some(Selection::Light(selected)) if *selected == id), name).clicked() {
                    *selection = Some(Selection::Light(id));
                }
            }
        });
    });
}

/// A row of a grid that edits three numbers, none below `min`.
fn vector<T: egui::emath::Numeric>(
    ui: &mut Ui,
    label: &str,
    values: &mut [T],
    speed: f64,
    min: f64,
) {
    ui.add(egui::Label::new(label).extend());
    for value in values.iter_mut().take(3) {
        ui.add(
            DragValue::new(value)
                .speed(speed)
                .range(min..=1e30)
                .clamp_existing_to_range(false)
                .max_decimals(3),
        );
    }
    ui.end_row();
}

/// Returns whether the user has changed the material.
fn edit_material(ui: &mut Ui, material: &mut Material) -> bool {
    let before = material.clone();
    Grid::new("material").spacing([4.0, 3.0]).show(ui, |ui| {
        vector(ui, "Colour", &mut material.base_color, 0.005, 0.0);
        vector(ui, "Emission", &mut material.emissive, 0.01, 0.0);
    });
    material.base_color = material.base_color.map(|part| part.min(1.0));
    for (label, value) in
        [("Metalness", &mut material.metallic), ("Roughness", &mut material.roughness)]
    {
        ui.add(Slider::new(value, 0.0..=1.0).clamping(egui::SliderClamping::Edits).text(label));
    }
    ui.checkbox(&mut material.double_sided, "Double-sided");
    *material != before
}

/// Returns whether the user has changed the light.
fn edit_light(ui: &mut Ui, light: &mut Light) -> bool {
    let before = light.clone();
    Grid::new("punctual light").spacing([4.0, 3.0]).show(ui, |ui| {
        let brightest = light.intensity.into_iter().fold(0.1, f32::max);
        vector(ui, "Intensity", &mut light.intensity, 0.01 * f64::from(brightest), 0.0);
        if light.kind != LightKind::Directional {
            vector(ui, "Position", &mut light.position, 0.01, f64::MIN);
        }
        if light.kind != LightKind::Point {
            vector(ui, "Direction", &mut light.direction, 0.01, f64::MIN);
        }
    });
    *light != before
}
