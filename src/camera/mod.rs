//! Cameras: automatic framing, projection matrices, and the camera paths of sequences.

mod framing;
mod pinhole;
mod pose;
mod resolved;
mod sequence;
mod silhouette;
mod thin_lens;
mod view;
mod views;

pub use framing::Camera;
pub use pinhole::Intrinsics;
pub use pose::Pose;
pub use resolved::ResolvedCamera;
pub use sequence::{Motion, Sequence};
pub use thin_lens::ThinLens;
pub use view::view_from_pose;
pub use views::Viewpoint;
