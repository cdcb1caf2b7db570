//! The order of the flags in `--help`.

use clap::Command;

/// The flags that most runs take. They come first, after those that only one command has.
const COMMON: &str = "output aov size pipeline pipelines lighting env background ground exposure samples json strict";

/// The other flags that commands share, under their headings.
const GROUPS: [(&str, &str); 8] = [
    (
        "Camera",
        "azimuth elevation margin eye target up fov ortho z-up camera intrinsics camera-to-world aperture focus",
    ),
    ("Light", "sun env-rotation env-intensity denoise denoiser bounces clamp tonemap"),
    ("Model", "time animation variant grid point-size line-width"),
    ("Frames and datasets", "turntable fps orbit views frames write-views depth-scale"),
    ("Sampling and geometry", "taa seed anisotropy lod-error no-cull"),
    ("Your own passes", "pass set"),
    ("Inspection", "triptych difference debug-view dump capture"),
    ("Device", "device disable validate threads"),
];

/// Groups the flags of a command and of its subcommands. Clap lists the headings in the order of their first flags, and
/// `mut_arg` makes a flag the last.
pub fn group_flags(mut command: Command) -> Command {
    let groups =
        [(None, COMMON)].into_iter().chain(GROUPS.map(|(name, flags)| (Some(name), flags)));
    let flags =
        groups.flat_map(|(heading, flags)| flags.split(' ').map(move |flag| (heading, flag)));
    for (order, (heading, flag)) in (100..).zip(flags) {
        let found = command.get_arguments().find(|arg| arg.get_long() == Some(flag));
        if let Some(id) = found.map(|arg| arg.get_id().clone()) {
            command = command.mut_arg(id, |arg| arg.help_heading(heading).display_order(order));
        }
    }
    command.mut_subcommands(group_flags)
}
