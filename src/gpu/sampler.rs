//! Samplers.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;
use triptych_scene::{self as scene, Filter, Wrap};

use super::owned::Owned;
use super::{Device, Slot};
use crate::shared::SamplerIndex;

/// A sampler, and its slot in the bindless set.
pub struct Sampler {
    slot: Slot<SamplerIndex>,
    _handle: Owned<vk::Sampler>,
}

impl Sampler {
    pub fn new(device: &Arc<Device>, desc: scene::Sampler) -> Result<Self> {
        let filter = |filter| match filter {
            Filter::Nearest => vk::Filter::NEAREST,
            Filter::Linear => vk::Filter::LINEAR,
        };
        let [wrap_u, wrap_v] = desc.wrap.map(|wrap| match wrap {
            Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
            Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        });
        let (mipmap_mode, max_lod) = match desc.mip {
            Some(Filter::Linear) => (vk::SamplerMipmapMode::LINEAR, vk::LOD_CLAMP_NONE),
            Some(Filter::Nearest) => (vk::SamplerMipmapMode::NEAREST, vk::LOD_CLAMP_NONE),
            // A `maxLod` of 0.25 rounds to level 0, yet still tells minification from
            // magnification.
            None => (vk::SamplerMipmapMode::NEAREST, 0.25),
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(desc.mag_filter))
            .min_filter(filter(desc.min_filter))
            .mipmap_mode(mipmap_mode)
            .max_lod(max_lod)
            .address_mode_u(wrap_u)
            .address_mode_v(wrap_v);
        // SAFETY: `info` is complete.
        let raw = unsafe { device.raw.create_sampler(&info, None) }?;
        let handle = Owned::new(device, &format!("{desc:?}"), raw);
        let slot = Slot::<SamplerIndex>::reserve(device)?;
        slot.write_descriptor(raw);
        Ok(Self { slot, _handle: handle })
    }

    pub fn index(&self) -> SamplerIndex {
        self.slot.index()
    }
}
