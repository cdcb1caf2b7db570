//! What the window's frames tell of themselves.

use std::collections::VecDeque;
use std::fmt;

use crate::cpu::Drawn;
use crate::gpu::Holdings;
use crate::graph::PassTime;
use crate::scene::Scene;
use crate::shared::Survivors;

#[derive(Default)]
pub struct Report {
    /// Frames that have been shown.
    pub frames: u64,
    /// The passes of the last frames that took a sample, oldest first.
    pub history: VecDeque<Vec<PassTime>>,
    /// What culling leaves of the scene.
    pub survivors: Option<Counts>,
    pub holdings: Holdings,
    /// Why the scene cannot be drawn as it is asked for.
    pub trouble: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Counts {
    pub instances: u64,
    pub clusters: u64,
    pub triangles: u64,
}

impl Report {
    pub const HISTORY: usize = 64;

    pub fn last_times(&self) -> &[PassTime] {
        self.history.back().map_or(&[], Vec::as_slice)
    }

    pub(super) fn fail(&mut self, error: &anyhow::Error) {
        log::error!("{error:#}");
        self.trouble = Some(format!("{error:#}"));
    }

    pub(super) fn remember(&mut self, times: Vec<PassTime>) {
        if self.history.len() == Self::HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(times);
    }
}

impl fmt::Display for Report {
    /// One line, for `--verbose`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Holdings { allocations, descriptors, .. } = self.holdings;
        write!(f, "at rest after {} frames, with {allocations} allocations", self.frames)?;
        write!(f, " and {descriptors} descriptors")?;
        if let Some(Counts { instances, clusters, triangles }) = self.survivors {
            write!(
                f,
                "; culling left {instances} instances, {clusters} clusters, {triangles} triangles"
            )?;
        }
        for group in self.last_times().chunk_by(|a, b| a.group == b.group) {
            let names: Vec<_> = group.iter().map(|time| time.name.as_str()).collect();
            write!(f, "; {} ({})", group[0].group, names.join(", "))?;
        }
        Ok(())
    }
}

impl Counts {
    pub fn of(scene: &Scene) -> Self {
        let clusters: Vec<_> = scene.clustered().iter().map(|it| it.clusters().count()).collect();
        Self {
            instances: scene.instances().count() as u64,
            clusters: scene.instances().map(|it| clusters[it.index.0] as u64).sum(),
            triangles: scene.triangle_count(),
        }
    }
}

impl From<Drawn> for Counts {
    fn from(Drawn { instances, clusters, triangles, .. }: Drawn) -> Self {
        Self { instances, clusters, triangles }
    }
}

impl From<Survivors> for Counts {
    fn from(Survivors { instances, clusters, triangles_low, triangles_high }: Survivors) -> Self {
        let triangles = u64::from(triangles_high) << 32 | u64::from(triangles_low);
        Self { instances: instances.into(), clusters: clusters.into(), triangles }
    }
}
