//! Shader stages, which a file's extension names.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
    Task,
    Mesh,
    RayGeneration,
    Miss,
    ClosestHit,
    AnyHit,
}

impl Stage {
    /// The shader stage that a file name's extension gives, or `None` for an include.
    pub fn of(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('.')?.1 {
            "comp" => Self::Compute,
            "vert" => Self::Vertex,
            "frag" => Self::Fragment,
            "task" => Self::Task,
            "mesh" => Self::Mesh,
            "rgen" => Self::RayGeneration,
            "rmiss" => Self::Miss,
            "rchit" => Self::ClosestHit,
            "rahit" => Self::AnyHit,
            _ => return None,
        })
    }
}
