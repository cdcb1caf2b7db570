//! Counts of instances, clusters (meshlets) and triangles: in a scene, or after culling.

use triptych_cpu::RasterStats;
use triptych_scene::Scene;

use crate::shared::CullStats;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Counts {
    pub instances: u64,
    pub clusters: u64,
    pub triangles: u64,
}

impl Counts {
    pub fn of(scene: &Scene) -> Self {
        let clusters: Vec<_> =
            scene.clustered().iter().map(|geometry| geometry.clusters().count()).collect();
        Self {
            instances: scene.instance_count() as u64,
            clusters: scene.instances().map(|instance| clusters[instance.index.0] as u64).sum(),
            triangles: scene.triangle_count(),
        }
    }
}

impl From<RasterStats> for Counts {
    fn from(RasterStats { instances, clusters, triangles, .. }: RasterStats) -> Self {
        Self { instances, clusters, triangles }
    }
}

impl From<CullStats> for Counts {
    fn from(CullStats { instances, clusters, triangles_low, triangles_high }: CullStats) -> Self {
        let triangles = u64::from(triangles_high) << 32 | u64::from(triangles_low);
        Self { instances: instances.into(), clusters: clusters.into(), triangles }
    }
}
