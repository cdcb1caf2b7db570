//! Cameras: automatic framing, projection matrices, and the camera paths of sequences.

mod framing;
mod motion;
mod options;
mod pinhole;
mod pose;
mod resolved;
mod sequence;
mod silhouette;
mod thin_lens;
mod transforms_json;
mod view;

pub use motion::Motion;
pub use options::Camera;
pub(crate) use options::SETTINGS_TARGET;
pub use pinhole::Intrinsics;
pub use pose::Pose;
pub use resolved::ResolvedCamera;
pub use sequence::Sequence;
pub use thin_lens::ThinLens;
pub use transforms_json::Viewpoint;
pub use view::view_from_pose;
