//! The audit as build.rs runs it, on our own bindless accessors.

use std::collections::BTreeSet;
use std::path::Path;

use crate::glsl::{Compiler, Sources};

const BINDLESS: &str = "lib/bindless.glsl";
const QUALIFIER: &str = "nonuniformEXT(";

fn sources() -> Sources {
    Sources::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shaders")).unwrap()
}

/// The audit's error for a shader, or `None` if it builds.
fn audit_error(sources: &Sources, shader: &str) -> Option<String> {
    let error = format!("{:#}", Compiler::Optimising.build(sources, shader).err()?);
    assert!(error.contains("fails the audit"), "{error}");
    Some(error)
}

fn with_bindless(sources: &Sources, edit: impl FnOnce(&str) -> String) -> Sources {
    let mut sources = sources.clone();
    sources.files.insert(BINDLESS.to_owned(), edit(&sources.files[BINDLESS]));
    sources
}

#[test]
fn our_shaders_do_not_build_without_the_qualifiers_that_they_need() {
    let sources = sources();
    for (qualified, shader, expected) in [
        ("nonuniformEXT(sampler2D(", "shade/shade.comp", "missing-decoration: sampled_images"),
        ("nonuniformEXT(sampler2D(", "rt/mask.rahit", "missing-decoration: sampled_images"),
        ("view[nonuniformEXT(", "aov/aov.comp", "missing-decoration: uvec3s"),
        ("view[nonuniformEXT(", "vertex/transform.vert", "missing-decoration: vec3s"),
    ] {
        let bare = qualified.replace(QUALIFIER, "(");
        let edited = with_bindless(&sources, |text| text.replace(qualified, &bare));
        let error = audit_error(&edited, shader).unwrap_or_default();
        assert!(error.contains(expected), "{shader} without {qualified}: {error}");
    }
}

/// A shader that gives a varying index to every accessor. Its calls are made from the accessors'
/// signatures, so a new one cannot be missed.
fn divergent_user(bindless: &str) -> String {
    let mut calls = String::new();
    for line in bindless.lines().filter(|line| line.contains("Index ") && line.ends_with(") {")) {
        let (head, parameters) = line.split_once('(').unwrap();
        let (result, name) = head.split_once(' ').unwrap();
        let types = parameters.split(", ").map(|parameter| parameter.split(' ').next().unwrap());
        let call = format!(
            "{name}({})",
            types.map(|ty| format!("{ty}(ID)")).collect::<Vec<_>>().join(", ")
        );
        calls += &if result == "void" {
            format!("{call};")
        } else {
            format!("AT(sink, 0, 0) += uint({call});")
        };
    }
    format!(
        r#"#version 460
        #extension GL_EXT_ray_query : require
        #define TRACES_RAYS
        #include "{BINDLESS}"
        #define ID gl_LocalInvocationIndex
        struct Wide {{ uint a, b, c, d, e; }};
        READS(Wide, wides);
        WRITES(uint, sink);
        void main() {{
            {calls}
            Wide wide = AT(wides, ID, 0);
            atomicAdd(AT(sink, ID, 0), wide.c);
            rayQueryEXT query;
            rayQueryInitializeEXT(query, ACCEL(ID), 0, 1, vec3(0), 0, vec3(1), 1);
        }}"#
    )
}

#[test]
fn every_accessor_is_sound_with_its_qualifier_and_refused_without() {
    const USER: &str = "user.comp";
    let mut sources = sources();
    sources.files.insert(USER.to_owned(), divergent_user(&sources.files[BINDLESS]));
    assert_eq!(audit_error(&sources, USER), None);

    // A combined image's two indices serve only to declare one capability, so either will do.
    let text = &sources.files[BINDLESS];
    let all: BTreeSet<_> = text.match_indices(QUALIFIER).map(|(at, _)| at).collect();
    let is_twin =
        |&at: &usize| text[..at].lines().last().unwrap().contains("nonuniformEXT(sampler2D(");
    let (twins, singles): (Vec<_>, Vec<_>) = all.into_iter().partition(is_twin);
    assert!(singles.len() >= 8 && twins.len() >= 2);
    for places in singles.chunks(1).chain([&twins[..]]) {
        let edited = with_bindless(&sources, |text| {
            let mut text = text.to_owned();
            places.iter().rev().for_each(|&at| text.replace_range(at..at + QUALIFIER.len(), "("));
            text
        });
        let line = text[..places[0]].lines().count();
        assert!(
            audit_error(&edited, USER).is_some(),
            "{BINDLESS}:{line} can do without its qualifier"
        );
    }
}
