//! Tests of `triptych check-spirv` on SPIR-V from glslang.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::Shell;

/// Compiles a fragment shader that samples `sampler` into `NAME.spv`.
pub fn compile(shell: &Shell, name: &str, sampler: &str, flags: &[&str]) {
    let source = format!(
        "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D maps[];
        layout(location = 0) flat in uint slot;
        layout(location = 0) out vec4 color;
        void main() {{
            color = texture({sampler}, vec2(0));
        }}"
    );
    fs::write(shell.path(&format!("{name}.frag")), source).unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang.current_dir(shell.path("")).args(["--quiet", "-V"]).args(flags);
    let status =
        glslang.args([format!("{name}.frag"), "-o".into(), format!("{name}.spv")]).status();
    assert!(status.expect("./dev test puts glslangValidator on PATH").success());
}

#[test]
fn a_finding_names_the_line_the_array_the_reason_and_the_fix() {
    let shell = Shell::new();
    compile(&shell, "good", "maps[nonuniformEXT(slot)]", &[]);
    assert_eq!(shell.ok("check-spirv good.spv"), "good.spv: sound\n");
    for debug_flag in ["-g", "-gVS"] {
        compile(&shell, "bad", "maps[slot]", &[debug_flag]);
        let run = shell.run("check-spirv bad.spv good.spv");
        assert_eq!((run.status, run.stderr.as_str()), (1, ""));
        for part in [
            "bad.spv: bad.frag:7: missing-decoration: maps: ",
            "SampledImageArrayNonUniformIndexing",
            "reason: the index depends on the input slot",
            "nonuniformEXT(i)",
            "bad.spv: 2 findings\ngood.spv: sound\n",
        ] {
            assert!(run.stdout.contains(part), "{debug_flag}: no {part} in\n{}", run.stdout);
        }
    }
}

#[test]
fn a_folder_stands_for_its_modules_and_each_fix_is_in_its_compilers_language() {
    let shell = Shell::new();
    fs::create_dir_all(shell.path("all/deep")).unwrap();
    assert!(shell.run("check-spirv all").stderr.contains("no .spv file"));
    compile(&shell, "all/bad", "maps[slot]", &[]);
    let slang = "Texture2D maps[]; SamplerState with;\n\
        [shader(\"fragment\")] float4 main(nointerpolation uint slot: SLOT): SV_Target { return maps[slot].Sample(with, 0); }";
    fs::write(shell.path("all/a.slang"), slang).unwrap();
    let mut slangc = Command::new("slangc");
    slangc.args("all/a.slang -target spirv -O0 -o all/deep/slang.spv".split(' '));
    assert!(slangc.current_dir(shell.path("")).status().unwrap().success());

    let report: Value = serde_json::from_str(&shell.run("check-spirv all --json").stdout).unwrap();
    assert_eq!(crate::cli::names(&report["files"], "path"), ["all/bad.spv", "all/deep/slang.spv"]);
    for (file, [own, other]) in
        [["nonuniformEXT", "NonUniformResourceIndex"], ["NonUniformResourceIndex", "nonuniformEXT"]]
            .into_iter()
            .enumerate()
    {
        let fixes = crate::cli::names(&report["files"][file]["findings"], "fix");
        assert!(
            fixes.len() == 2 && fixes.iter().all(|fix| fix.contains(own) && !fix.contains(other)),
            "{fixes:?}"
        );
    }
}

#[test]
fn json_reports_on_every_file_even_past_an_unreadable_one() {
    let shell = Shell::new();
    compile(&shell, "bad", "maps[slot]", &["-g"]);
    let run = shell.run("check-spirv --json absent.spv bad.spv");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, &report["sound"]), (2, &Value::Bool(false)));
    assert!(report["files"][0]["error"].is_string() && report["files"][1]["error"].is_null());
    let finding = &report["files"][1]["findings"][0];
    assert_eq!(
        [&finding["rule"], &finding["array"], &finding["file"]],
        ["missing-decoration", "maps", "bad.frag"]
    );
    assert_eq!(finding["line"], 7);
}

#[test]
fn a_truncated_or_foreign_file_is_an_error_that_names_it() {
    let shell = Shell::new();
    compile(&shell, "good", "maps[0]", &[]);
    let module = fs::read(shell.path("good.spv")).unwrap();
    let files: [(&str, &[u8], &str); 4] = [
        ("cut.spv", &module[..module.len() - 8], "truncated"),
        ("empty.spv", b"", "empty"),
        ("text.spv", b"#version 460\n", "not SPIR-V"),
        ("dxil.spv", b"DXBC\0\0\0\0", "-spirv"),
    ];
    files.iter().for_each(|(name, bytes, _)| fs::write(shell.path(name), bytes).unwrap());
    let run = shell.run("check-spirv cut.spv empty.spv text.spv dxil.spv");
    assert_eq!((run.status, run.stdout.as_str(), run.stderr.lines().count()), (2, "", 4));
    for ((name, _, cause), line) in files.iter().zip(run.stderr.lines()) {
        assert!(line.contains(name) && line.contains(cause), "{line}");
    }
}
