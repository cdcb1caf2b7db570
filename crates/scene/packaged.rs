pub const AOV_DEPTH: u32 = 0;
pub const AOV_BASE_COLOR: u32 = 1;
pub const AOV_NORMAL: u32 = 2;
pub const AOV_UV: u32 = 3;
pub const AOV_BARYCENTRIC: u32 = 4;
pub const AOV_MIP: u32 = 5;
pub const AOV_MOTION: u32 = 6;
pub const AOV_POSITION: u32 = 7;
pub const AOV_CAMERA_NORMAL: u32 = 8;
pub const CURVE_NONE: u32 = 0;
pub const CURVE_NEUTRAL: u32 = 1;
pub const CURVE_ACES: u32 = 2;
pub const CURVE_AGX: u32 = 3;
pub const NEUTRAL_FRESNEL: f32 = 0.04;
pub const NEUTRAL_KNEE: f32 = 0.8 - NEUTRAL_FRESNEL;
pub const NEUTRAL_DESATURATION: f32 = 0.15;
pub const ACES_INPUT: glam::Mat3 = glam::Mat3::from_cols_array(&[0.59719, 0.35458, 0.04823, 0.076, 0.90834, 0.01566, 0.0284, 0.13383, 0.83777]);
pub const ACES_OUTPUT: glam::Mat3 = glam::Mat3::from_cols_array(&[1.60475, -0.53108, -0.07367, -0.10208, 1.10813, -0.00605, -0.00327, -0.07276, 1.07602]);
pub const ACES_NUMERATOR: [f32; (3) as usize] = [-0.000090537, 0.0245786, 1.0];
pub const ACES_DENOMINATOR: [f32; (3) as usize] = [0.238081, 0.432951, 0.983729];
pub const AGX_INSET: glam::Mat3 = glam::Mat3::from_cols_array(&[0.8424791, 0.0423282, 0.0423757, 0.0784336, 0.8784686, 0.0784336, 0.0792237, 0.0791661, 0.879143]);
pub const AGX_DARKEST: f32 = -12.47393;
pub const AGX_BRIGHTEST: f32 = 4.026069;
pub const AGX_CONTRAST: [f32; (7) as usize] = [-0.00232, 0.1191, 0.4298, -6.868, 31.96, -40.14, 15.5];
pub const AGX_GAMMA: f32 = 2.2;
pub const DENOISE_ITERATIONS: u32 = 4;
pub const SIGMA_COLOR: f32 = 2.0;
pub const SIGMA_NORMAL: f32 = 0.2;
pub const SIGMA_ALBEDO: f32 = 0.4;
pub const SIGMA_DEPTH: f32 = 0.01;
pub const EDGE_TOLERANCE: f32 = 4.0;
pub const SYMMETRY: f32 = 0.9;
pub const CLUSTER_BITS: u32 = 7;
pub const CLUSTER_TRIANGLES: u32 = 1 << CLUSTER_BITS;
pub const CLUSTER_VERTICES: u32 = 128;
pub const CHUNK_BITS: u32 = 16;
pub const CHUNK_TRIANGLES: u32 = 1 << CHUNK_BITS;
pub const CLASS_DOUBLE_SIDED: u32 = 1;
pub const CLASS_MASKED: u32 = 2;
pub const CLASS_COUNT: u32 = 4;
pub const FLAG_MIRRORED: u32 = 4;
pub const FLAG_POINTS: u32 = 8;
pub const FLAG_LINES: u32 = 16;
pub const FLAG_SPLATS: u32 = 32;
pub const TOPOLOGY_FLAGS: u32 = 56;
pub const MAX_COORDINATE: f32 = 1e18;
pub const BATCH_CLUSTERS: u32 = 32;
pub const NONE: u32 = 0xffffffff;
pub const SUN_RADIUS: f32 = 0.00465;
pub const LIGHT_SLACK_WEIGHT: f32 = 0.25;
pub const LIGHT_COSINE_BIAS: f32 = 0.1;
pub const FAR: f32 = 4.0;
pub const ROULETTE_THRESHOLD: f32 = 0.4;
pub const MIN_ROULETTE_REFERENCE: f32 = 0.02;
pub const LONG_PATH: u32 = 64;
pub const GLASS_CANDIDATES: u32 = 8;
pub const SPREAD_PER_ALPHA: f32 = 0.1;
pub const AMBIENT_FRACTION: f32 = 0.5;
pub const AO_RADIUS: f32 = 0.25;
pub const MAX_CLEAR_ROUGHNESS: f32 = 0.2;
pub const TAA_STILL_FRAMES: f32 = 256.0;
pub const TAA_MOVING_FRAMES: f32 = 24.0;
pub const TAA_CHANGING_FRAMES: f32 = 12.0;
pub const TAA_CLIP_SIGMAS: f32 = 1.5;
pub const TAA_TRUSTED_SIGMAS: f32 = 4.0;
pub const TAA_TRUSTED_MOTION: f32 = 0.0001;
pub const TAA_MOTION_TOLERANCE: f32 = 0.15;
pub const COINCIDENT_DEPTH: f32 = 2e-6;
pub const ISOLATED_POINT_SIZE: f32 = 4.0;
pub const MATERIAL_BLENDED: u32 = 1;
pub const MATERIAL_TRANSMITS: u32 = 2;
pub const MATERIAL_UNLIT: u32 = 4;
pub const LAYER_MAP_SPECULAR: u32 = 0;
pub const LAYER_MAP_SPECULAR_COLOR: u32 = 1;
pub const LAYER_MAP_TRANSMISSION: u32 = 2;
pub const LAYER_MAP_THICKNESS: u32 = 3;
pub const LAYER_MAP_COAT: u32 = 4;
pub const LAYER_MAP_COAT_ROUGHNESS: u32 = 5;
pub const LAYER_MAP_COAT_NORMAL: u32 = 6;
pub const LAYER_MAP_SHEEN_COLOR: u32 = 7;
pub const LAYER_MAP_SHEEN_ROUGHNESS: u32 = 8;
pub const LAYER_MAP_ANISOTROPY: u32 = 9;
pub const LAYER_MAP_IRIDESCENCE: u32 = 10;
pub const LAYER_MAP_FILM_THICKNESS: u32 = 11;
pub const LAYER_MAP_DIFFUSE_TRANSMISSION: u32 = 12;
pub const LAYER_MAP_DIFFUSE_TRANSMISSION_COLOR: u32 = 13;
pub const LAYER_MAP_COUNT: u32 = 14;
pub const MIN_ALPHA: f32 = 0.002;
pub const MIN_COSINE: f32 = 1e-4;
pub const MIN_SHEEN_ROUGHNESS: f32 = 0.07;
pub const GLASS_SLICES: u32 = 32;
pub const DIELECTRIC_F0: f32 = 0.04;
pub const SPLAT_LOW_PASS: f32 = 0.3;
pub const MIN_SPLAT_ALPHA: f32 = 0.003921569;
pub const MAX_SPLAT_ALPHA: f32 = 0.99;
pub const MIN_SPLAT_TRANSMITTANCE: f32 = 0.0001;
pub const SPLAT_GUARD_BAND: f32 = 0.15;
pub const NO_SURFACE: f32 = 1e30;
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    pub rows: [glam::Vec4; (3) as usize],
    pub sphere: glam::Vec4,
    pub first_chunk: u32,
    pub first_cluster: u32,
    pub cluster_count: u32,
    pub material: u32,
    pub flags: u32,
    pub first_group: u32,
    pub group_count: u32,
    pub groups_radius: f32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cluster {
    pub sphere: glam::Vec4,
    pub cone_axis: glam::Vec3,
    pub cone_cutoff: f32,
    pub first_triangle: u32,
    pub triangle_count: u32,
    pub first_vertex: u32,
    pub vertex_count: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Group {
    pub sphere: glam::Vec4,
    pub error: f32,
    pub min_error: f32,
    pub first_member: u32,
    pub member_count: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Member {
    pub sphere: glam::Vec4,
    pub error: f32,
    pub cluster: u32,
    pub padding: [u32; (2) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Tolerance {
    pub gradient: glam::Vec3,
    pub at_origin: f32,
    pub steepness: f32,
    pub padding: [u32; (3) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Sun {
    pub direction: glam::Vec3,
    pub irradiance: f32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct GroundPlane {
    pub centre: glam::Vec3,
    pub reach: f32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LightNode {
    pub centre: glam::Vec3,
    pub radius: f32,
    pub cone_axis: glam::Vec3,
    pub cone_offset: f32,
    pub intensity: f32,
    pub inverse_range: f32,
    pub first: u32,
    pub child_count: u32,
    pub parent: u32,
    pub padding: [u32; (3) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Emitter {
    pub instance: u32,
    pub first_triangle: u32,
    pub triangle_count: u32,
    pub first_cdf: u32,
    pub inverse_area: f32,
    pub leaf: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceEmitters {
    pub first: u32,
    pub run_length: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PreviousInstance {
    pub rows: [glam::Vec4; (3) as usize],
    pub first_chunk: u32,
    pub padding: [u32; (3) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Fragment {
    pub instance: u32,
    pub triangle: u32,
    pub alpha: f32,
    pub depth: f32,
    pub next: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct OitFragment {
    pub pixel: glam::UVec2,
    pub fragment: Fragment,
    pub padding: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PointRun {
    pub instance: u32,
    pub first_batch: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Map {
    pub image: SampledIndex,
    pub with: SamplerIndex,
    pub size: glam::Vec2,
    pub uv_axes: [glam::Vec2; (2) as usize],
    pub uv_offset: glam::Vec2,
    pub last_level: f32,
    pub uv_set: u32,
    pub is_smooth: u32,
    pub padding: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Material {
    pub base_color: glam::Vec4,
    pub emissive: glam::Vec3,
    pub alpha_cutoff: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub base_color_map: Map,
    pub metallic_roughness_map: Map,
    pub normal_map: Map,
    pub occlusion_map: Map,
    pub emissive_map: Map,
    pub flags: u32,
    pub padding: u32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LayerFactors {
    pub specular_color: glam::Vec3,
    pub specular: f32,
    pub absorption: glam::Vec3,
    pub thickness: f32,
    pub sheen_color: glam::Vec3,
    pub sheen_roughness: f32,
    pub ior: f32,
    pub transmission: f32,
    pub coat: f32,
    pub coat_roughness: f32,
    pub anisotropy_direction: glam::Vec2,
    pub anisotropy: f32,
    pub coat_normal_scale: f32,
    pub iridescence: f32,
    pub film_ior: f32,
    pub film_min_thickness: f32,
    pub film_thickness: f32,
    pub diffuse_transmission_color: glam::Vec3,
    pub diffuse_transmission: f32,
    pub dispersion: f32,
    pub padding: [u32; (3) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LayerTable {
    pub factors: LayerFactors,
    pub maps: [Map; (LAYER_MAP_COUNT) as usize],
    pub present: u32,
    pub padding: [u32; (3) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Light {
    pub position: glam::Vec3,
    pub is_local: f32,
    pub cone_axis: glam::Vec3,
    pub cone_offset: f32,
    pub intensity: glam::Vec3,
    pub inverse_range: f32,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Gaussian {
    pub color: [f32; (3) as usize],
    pub opacity: f32,
    pub covariance: [f32; (6) as usize],
}
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct View {
    pub clip_from_eye: glam::Mat4,
    pub eye: glam::Vec3,
    pub near: f32,
    pub forward: glam::Vec3,
    pub orthographic: u32,
    pub pixel_right: glam::Vec3,
    pub far: f32,
    pub pixel_down: glam::Vec3,
    pub lod_error: f32,
    pub axis_pixel: glam::Vec2,
    pub size: glam::UVec2,
    pub scissor_min: glam::UVec2,
    pub scissor_end: glam::UVec2,
    pub point_sizes: glam::Vec2,
    pub line_width: f32,
    pub splat_near: f32,
}
