//! SwiftShader: a second Vulkan implementation, with only the baseline's features and 4 sub-pixel bits.
#![cfg(target_os = "linux")]

use crate::support::{PLATFORM, Platform, Run, Shell, corpus};

#[test]
#[ignore = "needs SwiftShader and TRIPTYCH_CORPUS; ./dev test runs it when that is set"]
fn compare_passes_on_the_built_in_scene_and_the_benchmark_scenes() {
    PLATFORM.set(Platform::SwiftShader);
    let shell = Shell::new();
    let views = [
        ("Sponza", "--eye=-9,1.8,-0.4 --target=6,3.5,0.3 --fov 60 --size 320x180"),
        ("Igea", "--eye=0.06,0.04,0.12 --target=0,0,0 --fov 45 --size 320x180"),
        ("DamagedHelmet", "--size 256x256"),
    ];
    let views = views.map(|(name, flags)| {
        format!("{} {flags}", corpus(&format!("scenes/{name}/{name}.glb")).display())
    });
    for view in views.iter().map(String::as_str).chain(["--size 320x180"]) {
        let run = Run::of(&mut shell.plain(&format!("compare {view} --json")));
        assert_eq!(run.status, 0, "{view}\n{}{}", run.stdout, run.stderr);
        let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        assert!(report["device"].as_str().unwrap().contains("SwiftShader"), "{report}");
        let pipelines =
            report["results"].as_array().unwrap().iter().map(|result| &result["pipeline"]);
        assert!(pipelines.eq(["compute", "vertex", "cpu"]), "{report}");
    }
}
