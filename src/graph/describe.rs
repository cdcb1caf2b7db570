//! A planned frame for people and scripts to read, as JSON or as Graphviz DOT.

use std::fmt::Write;

use serde::Serialize;

use super::Graph;
use super::entry::Backing;
use super::model::{Access, Lifetime, Plan};
use crate::gpu::Scope;

/// A planned frame. Passes and barriers refer to a resource by its index in `resources`, as the
/// names of buffers may repeat.
#[derive(Serialize)]
pub struct Description {
    passes: Vec<Pass>,
    resources: Vec<Resource>,
    memory: Memory,
}

#[derive(Serialize)]
struct Pass {
    name: String,
    group: String,
    culled: bool,
    reads: Vec<usize>,
    writes: Vec<usize>,
    barriers: Vec<Barrier>,
}

#[derive(Serialize)]
struct Barrier {
    resource: usize,
    from: BarrierScope,
    to: BarrierScope,
}

#[derive(Serialize)]
struct BarrierScope {
    stages: Vec<String>,
    access: Vec<String>,
    /// The image layout, present only in a layout transition.
    #[serde(skip_serializing_if = "Option::is_none")]
    layout: Option<String>,
}

#[derive(Serialize)]
struct Resource {
    name: String,
    kind: &'static str,
    lifetime: &'static str,
    /// An image's size and format, or a buffer's size.
    shape: String,
    /// The memory pool and byte range of a transient resource; `None` for any other, or if unused.
    place: Option<Placement>,
}

#[derive(Serialize)]
struct Placement {
    pool: usize,
    offset: u64,
    bytes: u64,
}

/// The memory that transient resources take, with and without aliasing.
#[derive(Serialize)]
struct Memory {
    bytes: u64,
    bytes_without_sharing: u64,
}

impl Description {
    pub(super) fn new(graph: &Graph, plan: &Plan) -> Self {
        let passes = graph.declared.passes.iter().enumerate().map(|(index, pass)| {
            let step = plan.steps.iter().find(|step| step.pass == index);
            let resources_where = |predicate: fn(&&Access) -> bool| {
                pass.accesses.iter().filter(predicate).map(|access| access.resource.0).collect()
            };
            let barriers = step.iter().flat_map(|step| &step.barriers).map(|barrier| {
                let layout =
                    |side: usize| barrier.layouts.map(|layouts| format!("{:?}", layouts[side]));
                let (from, to) = (
                    BarrierScope::new(barrier.from, layout(0)),
                    BarrierScope::new(barrier.to, layout(1)),
                );
                Barrier { resource: barrier.resource.0, from, to }
            });
            Pass {
                name: pass.name.clone(),
                group: pass.group.clone(),
                culled: step.is_none(),
                reads: resources_where(|access| !access.reads.is_empty()),
                writes: resources_where(|access| !access.writes.is_empty()),
                barriers: barriers.collect(),
            }
        });
        let resources = (graph.declared.resources.iter().zip(&graph.entries).zip(&plan.placements))
            .map(|((resource, entry), place)| {
                let (kind, shape) = kind_and_shape(&entry.backing);
                let lifetime = match resource.lifetime {
                    Lifetime::Transient => "transient",
                    Lifetime::Persistent { .. } => "persistent",
                    Lifetime::Static => "static",
                };
                let place = place.as_ref().map(|place| Placement {
                    pool: place.pool,
                    offset: place.bytes.start,
                    bytes: place.bytes.end - place.bytes.start,
                });
                Resource { name: resource.name.clone(), kind, lifetime, shape, place }
            });
        let resources: Vec<_> = resources.collect();
        let memory = Memory {
            bytes: plan.pools.iter().map(|pool| pool.size).sum(),
            bytes_without_sharing: resources
                .iter()
                .flat_map(|resource| &resource.place)
                .map(|place| place.bytes)
                .sum(),
        };
        Self { passes: passes.collect(), resources, memory }
    }

    /// Formats the frame as Graphviz DOT. Passes are boxes, and resources ovals. A red edge has a
    /// barrier, which its tooltip spells out.
    pub fn to_dot(&self) -> String {
        let mut dot = String::new();
        self.write_dot(&mut dot).expect("writing to a string cannot fail");
        dot
    }

    fn write_dot(&self, dot: &mut String) -> std::fmt::Result {
        let Memory { bytes, bytes_without_sharing } = self.memory;
        let title = format!(
            "Transient memory: {}, or {} without sharing",
            format_size(bytes),
            format_size(bytes_without_sharing)
        );
        writeln!(
            dot,
            "digraph frame {{\n  label={}; labelloc=t; fontname=sans;",
            dot_string(&title)
        )?;
        writeln!(dot, "  node [fontname=sans, style=filled]; edge [fontname=sans, fontsize=9];")?;
        for (id, resource) in self.resources.iter().enumerate() {
            let place = resource
                .place
                .as_ref()
                .map(|place| format!("\npool {} at {}", place.pool, format_size(place.offset)));
            let label = format!(
                "{}\n{} {}{}",
                resource.name,
                resource.lifetime,
                resource.shape,
                place.unwrap_or_default()
            );
            writeln!(
                dot,
                "  r{id} [label={}, fontsize=10, fillcolor=whitesmoke];",
                dot_string(&label)
            )?;
        }
        for (index, pass) in self.passes.iter().enumerate() {
            let style = if pass.culled { "style=dashed" } else { "fillcolor=lightsteelblue" };
            writeln!(dot, "  p{index} [label={}, shape=box, {style}];", dot_string(&pass.name))?;
            let barrier =
                |id: usize| match pass.barriers.iter().find(|barrier| barrier.resource == id) {
                    Some(Barrier { from, to, .. }) => {
                        let (label, tooltip) =
                            (to.layout.as_deref().unwrap_or_default(), format!("{from} → {to}"));
                        format!(
                            "color=firebrick, label={}, tooltip={}",
                            dot_string(label),
                            dot_string(&tooltip)
                        )
                    }
                    None => "color=gray50".into(),
                };
            for &id in pass.reads.iter().filter(|id| !pass.writes.contains(id)) {
                writeln!(dot, "  r{id} -> p{index} [{}];", barrier(id))?;
            }
            for &id in &pass.writes {
                let direction = if pass.reads.contains(&id) { "both" } else { "forward" };
                writeln!(dot, "  p{index} -> r{id} [dir={direction}, {}];", barrier(id))?;
            }
        }
        writeln!(dot, "}}")
    }
}

impl BarrierScope {
    fn new(scope: Scope, layout: Option<String>) -> Self {
        let names = |flags: String| {
            flags
                .split(" | ")
                .filter(|name| !name.is_empty() && *name != "NONE")
                .map(String::from)
                .collect()
        };
        Self {
            stages: names(format!("{:?}", scope.stages)),
            access: names(format!("{:?}", scope.access)),
            layout,
        }
    }
}

impl std::fmt::Display for BarrierScope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.stages.join(", "), self.access.join(", "))
    }
}

fn kind_and_shape(backing: &Backing) -> (&'static str, String) {
    let image = |shape: &crate::gpu::ImageShape| {
        ("image", format!("{}x{} {:?}", shape.size.x, shape.size.y, shape.format))
    };
    match backing {
        Backing::TransientImage(shape) => image(shape),
        Backing::Image(imported) => image(&imported.shape),
        &Backing::TransientBuffer(bytes) | &Backing::Readback(bytes) => {
            ("buffer", format_size(bytes))
        }
        Backing::Buffer(imported) => ("buffer", format_size(imported.size)),
        Backing::Upload(bytes) => ("buffer", format_size(bytes.len() as u64)),
        Backing::Accel(_) => ("acceleration structure", String::new()),
        Backing::Group => ("group", String::new()),
    }
}

fn format_size(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / (1024.0 * 1024.0)),
    }
}

fn dot_string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
