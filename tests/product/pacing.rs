//! How often the host waits for the device, as `support/loader.c` counts it, and how long a submission may be.
#![cfg(target_os = "linux")]

use serde_json::json;
use triptych::{Aov, Light, Pipeline};

use crate::animation::shell_with_arm;
use crate::support::{Geometry, LoaderShim, Model, look_at, on_device};

/// The numbers of stalls, of other waits, and of new images.
fn count<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> [usize; 3] {
    ["shim: stall", "shim: wait", "shim: image"]
        .map(|event| lines.clone().filter(|line| *line == event).count())
}

#[test]
fn the_host_waits_for_no_sample_and_stalls_once_for_each_picture() {
    let (loader, shell) = (LoaderShim::new("TRACES"), shell_with_arm());
    let run = |flags: String| {
        let run = loader
            .run(shell.command(&format!("render arm.glb --size 24x16 -o x{{frame}}.png {flags}")));
        assert_eq!(run.status, 0, "{}", run.stderr);
        count(run.stderr.lines())
    };
    for flags in [
        "--pipeline compute",
        "--pipeline rt --lighting path",
        "--pipeline query --lighting realtime",
    ] {
        let [one, full, many] =
            [1, 16, 16 + 90].map(|samples| run(format!("{flags} --samples {samples}")));
        assert!(one[0] > 0, "the shim sees the wait for the picture");
        assert_eq!(one[..2], full[..2], "{flags}");
        // Only a full queue is waited for, until half of it has run.
        assert_eq!([many[0], many[1]], [one[0], one[1] + 10], "{flags}");
    }
    crate::animation::skinned_arm().save(&shell.path("arm.glb"));
    let [short, long] =
        ["0..1", "0..7"].map(|frames| run(format!("--pipeline rt --fps 8 --frames {frames}")));
    assert_eq!(
        long,
        [short[0] + 6, short[1], short[2]],
        "a deformed pose needs no wait and no new image"
    );
}

#[test]
#[cfg(feature = "viewer")]
fn a_moving_viewer_waits_only_for_the_frame_before() {
    const FRAMES: usize = 30;
    let (loader, shell) = (LoaderShim::new("TRACES"), shell_with_arm());
    for flags in ["--pipeline compute", "--pipeline rt --lighting realtime"] {
        // The pointer rests on the picture, beside the panel, so that every pose is probed.
        let flags = format!("--validate arm.glb --size 360x100 --time 0 {flags}");
        let mut viewer = crate::support::Viewer::open_with(
            &shell,
            &flags,
            &[("LD_LIBRARY_PATH", &loader.library_path())],
        );
        viewer.wait_for_log("at rest");
        viewer.xdotool("mousemove 320 40 key space");
        let mut frames = |count| {
            viewer.log.clear();
            (0..count).for_each(|_| drop(viewer.wait_for_log("shim: present")));
            viewer.log.clone()
        };
        frames(20);
        let log = frames(FRAMES);
        // One wait is for the picture of the frame before, and one for its composition with the panel.
        assert_eq!(count(log.iter().map(String::as_str))[..2], [0, 2 * FRAMES], "{flags}");
        viewer.quit(0);
    }
}

#[test]
fn a_direct_frame_with_many_lights_is_split_into_bands() {
    let mut scene = Model::of(&Geometry::floor(1.0), json!({})).scene();
    let mut settings = look_at([400, 400], [0.0, 12.0, 0.1], [0.0; 3], 90.0);
    (settings.samples, settings.pipeline) = (Some(1), Pipeline::Compute);
    on_device(|backend| {
        for (added, expected) in [(1, 1), (4000, 3)] {
            for _ in 0..added {
                scene.add_light(Light::point([0.0, 1.0, 0.0], [1e-3; 3])).unwrap();
            }
            let mut session = backend.renderer.session(&scene, &settings, &[Aov::Color]).unwrap();
            let steps = std::iter::from_fn(|| session.step().unwrap().then_some(())).count();
            assert_eq!(steps, expected);
            let picture = session.finish().unwrap().remove(0);
            let mut on_cpu = settings.clone();
            on_cpu.pipeline = Pipeline::Cpu;
            assert!(
                picture.diff(&backend.renderer.render(&scene, &on_cpu).unwrap()).unwrap().is_same()
            );
        }
    });
}
