//! Snapshot tests of the public API, the help, the JSON fields and the pass block's keys, against `tests/surface/`.
//!
//! After an addition: `TRIPTYCH_UPDATE_GOLDEN=1 ./dev test surface`, and read the difference. A
//! line that has been released may be reworded, but what it names must keep working.

pub mod api;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cli::shell_with_tile;
use crate::support::{Run, Shell, project_path, updates_golden};

fn assert_snapshot(name: &str, found: &str) {
    let path = project_path("tests/surface").join(name);
    if updates_golden() {
        std::fs::write(&path, found).unwrap();
    }
    let listed = std::fs::read_to_string(&path).unwrap();
    let lines_only_in = |text: &str, other: &str, sign: char| -> String {
        let lines =
            text.lines().filter(|line| !other.lines().any(|other_line| other_line == *line));
        lines.map(|line| format!("{sign} {line}\n")).collect()
    };
    let (removed, new) = (lines_only_in(&listed, found, '-'), lines_only_in(found, &listed, '+'));
    assert!(listed == found, "{} no longer holds:\n{removed}{new}", path.display());
}

#[test]
fn public_api_matches_its_snapshot() {
    assert_snapshot("api.txt", &api::listing());
}

#[test]
fn help_texts_match_their_snapshot() {
    let shell = Shell::new();
    let help = |command: &str| {
        let run = Run::of(shell.plain(&format!("{command} --help")).env("COLUMNS", "100"));
        let lines = run.stdout.lines().map(|line| format!("{}\n", line.trim_end()));
        format!("$ triptych {command} --help\n").replace("  ", " ") + &lines.collect::<String>()
    };
    let mut texts = vec![help("")];
    let listed =
        texts[0].split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands = listed.filter_map(|line| line.get(2..)?.split(' ').next());
    let commands: Vec<_> =
        commands.filter(|command| !["", "help"].contains(command)).map(help).collect();
    texts.extend(commands);
    assert_snapshot("help.txt", &texts.join("\n"));
}

/// Collects the path of every JSON field. It skips the keys of `bench`'s `passes` and their spreads, which are pass
/// names and may change.
fn add_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) if !path.contains("results[].pass") => {
            members
                .iter()
                .for_each(|(key, member)| add_fields(member, &format!("{path}.{key}"), fields));
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| add_fields(item, &format!("{path}[]"), fields));
        }
        Value::Array(_) => _ = fields.insert(format!("{path}[]\n")),
        _ => _ = fields.insert(format!("{path}\n")),
    }
}

#[test]
fn json_fields_match_their_snapshot() {
    let (shell, mut fields) = (shell_with_tile(), BTreeSet::new());
    std::fs::copy(project_path("assets/scene.glb"), shell.path("scene.glb")).unwrap();
    crate::animation::arm().save(&shell.path("arm.glb"));
    crate::check_spirv::compile(&shell, "bad", "maps[slot]", &["-g"]);
    shell.ok("render tile.glb --size 8x8 -o a.png");
    for (name, line) in [
        ("bench", "bench tile.glb --size 8x8 --repeat 1 --pipelines compute --json"),
        ("check-spirv", "check-spirv bad.spv --json"),
        ("compare", "compare tile.glb --size 8x8 --disable mesh,rt,query --json"),
        ("diff", "diff a.png a.png --json"),
        ("graph", "graph tile.glb --pipeline compute --format json"),
        ("info", "info --disable mesh --json"),
        ("info MODEL", "info scene.glb --json"),
        ("info MODEL", "info arm.glb --json"),
        ("render", "render tile.glb --size 8x8 --time 1 --denoise -o b.png --json"),
    ] {
        let value = serde_json::from_str(&shell.run(line).stdout).expect(line);
        add_fields(&value, &format!("{name}: "), &mut fields);
    }
    assert_snapshot("json.txt", &fields.into_iter().collect::<String>());
}

/// Each block has one unknown key or value, whose error lists the known ones.
#[test]
fn pass_block_keys_match_their_snapshot() {
    let (shell, mut listing) = (Shell::new(), String::new());
    let keys = ["", "[[pass]]\n", "params.NAME.", "images.NAME.", "textures.NAME.", "depth_bias."];
    let choices = "at images.NAME.format textures.NAME.color_space textures.NAME.filter \
        textures.NAME.wrap topology cull depth_load depth_test blend";
    let keys = keys.map(|table| (table.replace('\n', "."), format!("{table}unknown = 0")));
    let choices = choices.split(' ').map(|key| (format!("{key} = "), format!("{key} = 'unknown'")));
    let lists =
        ["uses", "stages"].map(|key| (format!("{key}[] = "), format!("{key} = ['unknown']")));
    for (prefix, block) in keys.into_iter().chain(choices).chain(lists) {
        std::fs::write(shell.path("a.glsl"), format!("/* triptych\n{block}\n*/")).unwrap();
        let error = triptych::Pass::load(shell.path("a.glsl")).unwrap_err().to_string();
        let (_, known) = error.split_once("`unknown`, expected").expect(&error);
        listing.extend(known.split('`').skip(1).step_by(2).map(|name| format!("{prefix}{name}\n")));
    }
    assert_snapshot("pass.txt", &listing);
}

#[test]
fn bash_completes_a_command_a_flag_and_a_value() {
    let shell = Shell::new();
    let script = shell.ok("completions bash");
    for (words, completed) in
        [("ren", "render"), ("render --lod", "--lod-error"), ("render --pipeline me", "mesh")]
    {
        let call = format!(
            "set -- triptych {words}; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1))
            _triptych triptych \"${{@: -1}}\" \"${{@: -2:1}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        std::fs::write(shell.path("try.sh"), format!("{script}\n{call}")).unwrap();
        let output = std::process::Command::new("bash").arg(shell.path("try.sh")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), completed);
    }
}
