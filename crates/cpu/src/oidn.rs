//! Intel's Open Image Denoise (OIDN), version 2, which is loaded at run time.

#![allow(unsafe_code, reason = "the library has a C API")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::offset_of;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail};
use glam::Vec4;
use libloading::Library;

use crate::path::Guides;

const FILE_NAME: &str = cfg_select! {
    windows => "OpenImageDenoise.dll",
    target_os = "macos" => "libOpenImageDenoise.2.dylib",
    _ => "libOpenImageDenoise.so.2",
};
const DEVICE_TYPE_CPU: c_int = 1;
const FORMAT_FLOAT3: c_int = 3;

/// An `OIDNDevice` or an `OIDNFilter`.
type Handle = *mut c_void;
type Name = *const c_char;

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        /// The library's functions, with the signatures of `oidn.h`.
        pub struct Oidn {
            $($field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Oidn {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: the library's initialisers have no preconditions, each symbol has the type
                // that the header gives it, and the library stays loaded as long as the pointers.
                unsafe {
                    let library = Library::new(FILE_NAME)?;
                    Ok(Self { $($field: *library.get(stringify!($symbol).as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    new_device = oidnNewDevice(c_int) -> Handle;
    set_device_int = oidnSetDeviceInt(Handle, Name, c_int);
    set_device_bool = oidnSetDeviceBool(Handle, Name, bool);
    commit_device = oidnCommitDevice(Handle);
    get_device_error = oidnGetDeviceError(Handle, *mut Name) -> c_int;
    release_device = oidnReleaseDevice(Handle);
    new_filter = oidnNewFilter(Handle, Name) -> Handle;
    set_image = oidnSetSharedFilterImage(Handle, Name, *mut c_void, c_int, usize, usize, usize, usize, usize);
    set_filter_bool = oidnSetFilterBool(Handle, Name, bool);
    commit_filter = oidnCommitFilter(Handle);
    execute_filter = oidnExecuteFilter(Handle);
    release_filter = oidnReleaseFilter(Handle);
}

impl Oidn {
    /// Returns the library, which the first call loads, or an error that says how to get it.
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Oidn, libloading::Error>> = OnceLock::new();
        LOADED.get_or_init(Self::load).as_ref().map_err(|cause| {
            anyhow!(
                "Open Image Denoise 2 cannot be loaded ({cause}). Install conda-forge's package \
                 openimagedenoise, or a release from https://www.openimagedenoise.org, and put the \
                 folder of {FILE_NAME} on the library path; in a checkout, ./dev does both"
            )
        })
    }

    /// Denoises the guides of a picture of this width into `radiance`. Only scattered light goes
    /// through the network, so emitters and the background stay exact.
    pub fn denoise(
        &self,
        width: usize,
        guides: &[Guides],
        radiance: &mut [[f32; 4]],
    ) -> Result<()> {
        assert!(guides.len() == radiance.len() && guides.len().is_multiple_of(width));
        for (color, guides) in radiance.iter_mut().zip(guides) {
            *color = (guides.direct + guides.indirect).into();
        }
        let (color, inputs) = (radiance.as_mut_ptr().cast(), guides.as_ptr().cast_mut().cast());
        let images = [
            (c"color", color, 0, size_of::<Vec4>()),
            (c"output", color, 0, size_of::<Vec4>()),
            (c"albedo", inputs, offset_of!(Guides, albedo), size_of::<Guides>()),
            (c"normal", inputs, offset_of!(Guides, normal_depth), size_of::<Guides>()),
        ];
        let height = guides.len() / width;
        // SAFETY: each image lies within its slice, as asserted above, and only the output is written
        // to, which may be the input too. The handles are released before the slices' borrows end. A
        // call that is given the null handle of an earlier failure does nothing but set an error.
        let error = unsafe {
            let device = (self.new_device)(DEVICE_TYPE_CPU);
            if device.is_null() {
                bail!("Open Image Denoise: {}", self.take_error(device).unwrap_or_default());
            }
            (self.set_device_int)(
                device,
                c"numThreads".as_ptr(),
                rayon::current_num_threads() as c_int,
            );
            (self.set_device_bool)(device, c"setAffinity".as_ptr(), false);
            (self.commit_device)(device);
            let filter = (self.new_filter)(device, c"RT".as_ptr());
            for (name, pixels, offset, stride) in images {
                (self.set_image)(
                    filter,
                    name.as_ptr(),
                    pixels,
                    FORMAT_FLOAT3,
                    width,
                    height,
                    offset,
                    stride,
                    0,
                );
            }
            (self.set_filter_bool)(filter, c"hdr".as_ptr(), true);
            (self.commit_filter)(filter);
            (self.execute_filter)(filter);
            let error = self.take_error(device);
            (self.release_filter)(filter);
            (self.release_device)(device);
            error
        };
        for (color, guides) in radiance.iter_mut().zip(guides) {
            let is_covered = guides.normal_depth.w > 0.0;
            let scattered = if is_covered { Vec4::from(*color).with_w(0.0) } else { Vec4::ZERO };
            *color = (guides.emission + scattered).into();
        }
        error.map_or(Ok(()), |message| Err(anyhow!("Open Image Denoise: {message}")))
    }

    /// The message of a device's first error since the last call.
    ///
    /// # Safety
    ///
    /// The device must be live, or null for an error in making one.
    unsafe fn take_error(&self, device: Handle) -> Option<String> {
        let mut message = std::ptr::null();
        // SAFETY: a message stays valid until the next call on this thread.
        unsafe {
            let has_failed =
                (self.get_device_error)(device, &mut message) != 0 && !message.is_null();
            has_failed.then(|| CStr::from_ptr(message).to_string_lossy().into_owned())
        }
    }
}
