use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Block, Format, ImageKind, ParamKind, Source, parse};

fn block(keys: &str) -> Result<Block, String> {
    let source = Source::of_shader("a.glsl", &format!("/* triptych\n{keys}\n*/\n"));
    source.and_then(|source| parse(&source, "a", false)).map_err(|error| format!("{error:#}"))
}

const IMAGES: &str =
    "images.a = { format = \"r16f\" }\nimages.b = { format = \"r32ui\", scale = 0.5 }\n";
const RASTER: &str = "stages = [\"vertex\", \"fragment\"]\n";

#[test]
fn each_mistake_is_refused_with_its_line_and_the_choices() {
    let cases = [
        ("att = \"linear\"", 2, "unknown key `att`, expected one of `version`, `at`"),
        ("\nat = \"hdr\"", 3, "unknown value `hdr`, expected `linear` or `display`"),
        ("version = 2\nnew_key = 1", 2, "reads version 1"),
        ("reads = [\"color\"\nat = 1", 3, ""),
        ("reads = [\n\"color\",\n\"base-colour\"]", 4, "`base-color`"),
        ("reads = [\"depth\", \"depth\"]", 2, "twice"),
        ("writes = [\"depth\"]", 2, "expected one of `color`"),
        ("params.k = { default = 2.0, max = 1.0 }", 2, "params.k: the default: 2 is outside"),
        ("params.k = { default = 1, step = 1 }", 2, "`default`, `min`, `max`"),
        ("params.\"a b\" = 1", 2, "must be a letter"),
        ("images.a = { format = \"rgb8\" }", 2, "`rgba16f`"),
        ("images.a = { format = \"r8\", size = [100000, 100000] }", 2, "100000x100000"),
        ("images.a = { format = \"r8\", scale = 1e9 }", 2, "at most 8"),
        ("images.a = { format = \"r8\", scale = nan }", 2, "above 0"),
        ("cull = \"back\"", 2, "for a raster pass"),
        (&format!("{RASTER}cull = \"both\""), 3, "`none`, `back`, `front`"),
        (&format!("{RASTER}depth_write = true"), 3, "needs a `depth_test`"),
        (&format!("{IMAGES}{RASTER}writes = [\"b\"]\nblend = \"add\""), 6, "integers"),
        (&format!("{IMAGES}history = [\"a\"]"), 4, "no history"),
        ("reads = []\n[[pass]]\nname = \"x\"", 2, "goes under a [[pass]]"),
        ("[[pass]]\nname = \"x\"\n[[pass]]\nname = \"x\"", 4, "two passes"),
        (
            &format!(
                "{IMAGES}[[pass]]\nname = \"x\"\nreads = [\"b\"]\nwrites = [\"a\"]\n[[pass]]\nname = \"y\"\nreads = [\"a\"]\nwrites = [\"b\"]"
            ),
            6,
            "cycle",
        ),
    ];
    for (keys, line, cause) in cases {
        let error = block(keys).unwrap_err();
        assert!(
            error.starts_with(&format!("a.glsl:{line}: ")) && error.contains(cause),
            "{keys}\n{error}"
        );
    }
}

#[test]
fn a_block_may_follow_a_version_and_comments_but_not_code() {
    let text = "#version 460\r\n// Fog.\r\n/* A licence. */\r\n/*triptych\r\nat = 1\r\n*/";
    let error = parse(&Source::of_shader("a.glsl", text).unwrap(), "a", false).unwrap_err();
    assert!(error.to_string().starts_with("a.glsl:5: "), "{error}");
    let error = Source::of_shader("a.glsl", "\nint a;\n/* triptych */").err().unwrap();
    assert!(error.to_string().starts_with("a.glsl:2: expected a block"), "{error}");
}

#[test]
fn parameters_keep_their_order_and_take_the_type_of_their_values() {
    let keys = "params.z = 1\nparams.y = { default = 1, max = 2.5 }\nparams.x = [1, 0.5]\n[params.w]\ndefault = true";
    let found = Vec::from_iter(
        block(keys).unwrap().params.into_iter().map(|param| (param.name, param.kind)),
    );
    let expected = [
        ("z", ParamKind::Int),
        ("y", ParamKind::Floats(1)),
        ("x", ParamKind::Floats(2)),
        ("w", ParamKind::Bool),
    ];
    assert_eq!(found, expected.map(|(name, kind)| (name.to_owned(), kind)));
}

#[test]
fn what_an_include_includes_is_found_in_the_pass_files_folder_and_may_animate_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, text) in [("lib/a.glsl", "#include \"lib/b.glsl\""), ("lib/b.glsl", "frame.time")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let source = Source::of_shader("a.glsl", "/* triptych */\n#include \"lib/a.glsl\"").unwrap();
    let source = source.with_includes(folder.path());
    let is_animated = parse(&source, "a", false).unwrap().is_animated;
    assert_eq!((source.includes.len(), is_animated), (2, true));
}

#[test]
fn packed_texels_decode_as_vulkan_defines_them() {
    // The exponents are biased by 15, and the mantissas have 6, 6 and 5 bits.
    let floats: u32 = (15 << 6) | (16 << 6 | 32) << 11 | (14 << 5) << 22;
    assert_eq!(Format::R11G11B10Float.decode(&floats.to_ne_bytes()), [1.0, 3.0, 0.5, 1.0]);
    assert_eq!(
        Format::Rgb10A2.decode(&(1023_u32 << 10 | 3 << 30).to_ne_bytes()),
        [0.0, 1.0, 0.0, 1.0]
    );
}

/// Lines of blocks, right and wrong.
const LINES: [&str; 22] = [
    "at = \"display\"",
    "version = 1",
    "uses = [\"rays\"]",
    "reads = [\"color\", \"depth\"]",
    "reads = [\"a\"]",
    "reads = [\"b\", \"c\"]",
    "writes = [\"a\"]",
    "writes = [\"b\", \"color\"]",
    "writes = []",
    "history = [\"a\"]",
    "[[pass]]\nname = \"x\"",
    "[[pass]]\nname = \"y\"",
    "[[pass]]",
    "stages = [\"mesh\", \"fragment\"]",
    "stages = [\"compute\"]",
    "blend = \"add\"",
    "depth_test = \"greater\"",
    "depth_bias = { slope = inf }",
    "groups = [1, 2, 3]",
    "params.k = { default = 0.5, min = 0.0 }",
    "params.k.max = 2",
    "# é",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_block_is_in_order_or_refused_at_one_of_its_lines(
        lines in prop::collection::vec(prop::sample::select(&LINES[..]), 0..7),
        damage in prop::option::weighted(0.3, (any::<prop::sample::Index>(), any::<char>())),
    ) {
        let mut keys = Vec::from_iter((IMAGES.to_owned() + &lines.join("\n")).chars());
        if let Some((index, replacement)) = damage {
            *index.get_mut(&mut keys) = replacement;
        }
        let keys = String::from_iter(keys);
        match block(&keys) {
            Err(error) => {
                let line: usize = error.strip_prefix("a.glsl:").and_then(|rest| rest.split(':').next()?.parse().ok()).expect(&error);
                prop_assert!((1..=keys.split('\n').count() + 2).contains(&line), "{error}");
            }
            Ok(block) => for (index, pass) in block.passes.iter().enumerate() {
                prop_assert!(!pass.writes.is_empty());
                for image in pass.reads.iter().filter(|image| image.what != ImageKind::Color) {
                    let first_writer = block.passes.iter().position(|pass| pass.writes.iter().any(|written| written.name == image.name));
                    prop_assert!(first_writer.is_none_or(|writer| writer < index));
                }
            },
        }
    }

    #[test]
    fn a_parameter_keeps_the_values_that_were_written(mut values in prop::array::uniform3(-1e30..1e30_f64), blank_lines in 0..4_usize) {
        values.sort_by(f64::total_cmp);
        let [min, default, max] = values;
        let keys = format!("{}params.k = {{ default = {default:e}, min = {min:e}, max = {max:e} }}", "\r\n".repeat(blank_lines));
        let param = block(&keys).unwrap().params.remove(0);
        prop_assert_eq!((&param.default, param.range), (&vec![default], [min, max]));
        prop_assert!(param.check(&[max + max.abs() + 1.0]).is_err());
    }
}
