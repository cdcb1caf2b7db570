//! The viewer under weston. Its driver is SwiftShader, so the tests that need mesh shaders or rays run only on X11.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use crate::support::window::{Process, TIMEOUT, lines_of, start_weston};
use crate::support::{LoaderShim, PLATFORM, Platform, Shell, Viewer, project_path};
use crate::viewer::{matches_its_command_line, shell_with_sheet};

macro_rules! under_weston {
    ($($($module:ident)::+ => $test:ident;)*) => {$(
        #[test]
        #[ignore = "needs SwiftShader; ./dev test runs it when TRIPTYCH_CORPUS is set"]
        fn $test() {
            PLATFORM.set(Platform::Wayland(1));
            crate::$($module)::+::$test();
        }
    )*};
}

under_weston! {
    viewer => viewer_matches_its_printed_command_line_after_every_camera_control;
    viewer => watch_keeps_the_scene_on_a_broken_file_and_the_camera_on_a_reload;
    viewer => dropped_model_or_environment_map_loads_and_a_bad_one_keeps_the_scene;
    viewer => viewer_without_a_driver_falls_back_to_the_cpu_with_a_reason;
    viewer => viewer_without_a_driver_traces_paths_as_render_does;
    viewer => the_status_line_shows_without_the_panel_until_it_is_dismissed;
    viewer => viewer_opens_with_the_named_material_variant;
}

/// The tests that shade on the device. SwiftShader compiles that anew in each process, so CI leaves them out.
mod slow {
    use super::{PLATFORM, Platform};

    under_weston! {
        viewer => viewer_auto_exposes_a_scene_with_lights_unless_an_exposure_is_given;
        passes::window => a_saved_pass_is_reloaded_with_its_values_and_the_last_good_one_outlives_each_mistake;
        passes::window => a_pass_is_given_the_running_time_its_history_and_the_mouse;
        passes::window => the_graph_tab_shows_an_image_with_its_channels_and_a_debug_view_with_its_legend;
        passes::window => a_click_selects_and_outlines_and_materials_transforms_and_lights_are_edited_live;
        passes::window => frozen_culling_draws_its_frustum;
        passes::window => the_help_and_a_long_error_fit_a_window_of_640_by_400;
        animation => viewer_plays_and_steps_animation_and_matches_headless_rendering;
    }
}

#[test]
#[ignore = "needs SwiftShader; ./dev test runs it when TRIPTYCH_CORPUS is set"]
fn at_scale_2_the_picture_has_every_pixel_and_the_panel_twice_its_width() {
    PLATFORM.set(Platform::Wayland(2));
    let shell = shell_with_sheet();
    let mut viewer = Viewer::open(&shell, "sheet.glb --size 720x300 --samples 2");
    viewer.wait_for_log("culling left");
    viewer.xdotool("key c");
    assert!(viewer.next_stdout_line().contains("--size=160x300"));
    viewer.xdotool("key p mousemove 70 50 mousedown 1 mousemove 95 58 mouseup 1");
    assert!(matches_its_command_line(&mut viewer, &shell).contains("--size=720x300"));
    viewer.quit(0);
}

#[test]
#[ignore = "needs SwiftShader; ./dev test runs it when TRIPTYCH_CORPUS is set"]
fn on_a_headless_compositor_the_viewer_goes_on_after_a_skipped_frame() {
    const TIMED_OUT: i32 = 2;
    let shim = LoaderShim::new(&format!(
        "FAILING=\"vkAcquireNextImageKHR\" FROM=2 TO=4 RESULT={TIMED_OUT}"
    ));
    for scale in [1, 2] {
        let (shell, runtime) = (shell_with_sheet(), Shell::new());
        let mut command = Command::new(env!("CARGO_BIN_EXE_triptych"));
        command
            .args(
                "view sheet.glb --verbose --validate --pipeline cpu --samples 9 --size 360x100"
                    .split(' '),
            )
            .current_dir(shell.path(""));
        command.env("VK_DRIVER_FILES", project_path(".toolchain/drivers/swiftshader.json"));
        let flags =
            format!("--backend=headless-backend.so --width=400 --height=200 --scale={scale}");
        let _weston = start_weston(&flags, "", &runtime, &mut command);
        command.env("LD_LIBRARY_PATH", shim.library_path()).stderr(Stdio::piped());
        let mut viewer = Process(command.spawn().unwrap());
        let line =
            lines_of(viewer.0.stderr.take().unwrap()).recv_timeout(TIMEOUT).expect("it has frozen");
        assert!(line.starts_with("at rest") && line.contains("rasterize"), "{line}");
    }
}
