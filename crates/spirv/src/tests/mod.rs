mod assembled;
mod damaged;
mod faulty;
mod random;
mod scale;
mod shipped;
mod sound;

use std::sync::LazyLock;

use shaderc::{CompileOptions, Compiler, EnvVersion, OptimizationLevel, ShaderKind, TargetEnv};

use super::finding::Rule;
use super::{Finding, Module, audit};

/// The prelude of these tests' compute shaders. `ID` varies, and `push` does not.
const PRELUDE: &str = "#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_ray_query : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { uint a, b; } push;
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler samplers[];
layout(binding = 2, r32ui) uniform uimage2D images[];
layout(binding = 3) buffer Writable { uint items[]; } buffers[];
layout(binding = 4) readonly buffer Table { uint table[]; };
layout(binding = 5) buffer Results { uint counter; vec4 result; };
layout(binding = 6) uniform accelerationStructureEXT accels[];
layout(binding = 7) uniform Uniforms { uint value; } uniforms[];
layout(binding = 8) uniform sampler2D combined[];
layout(binding = 9) uniform samplerBuffer texels[];
#define ID gl_LocalInvocationIndex
#define NU nonuniformEXT
#define SAMPLE(from) result += textureLod(from, vec2(0), 0)
#define USE(index) SAMPLE(sampler2D(textures[index], samplers[0]))
#line 1
";

fn options(level: OptimizationLevel) -> CompileOptions<'static> {
    let mut options = CompileOptions::new().unwrap();
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
    options.set_optimization_level(level);
    options
}

fn compile(source: &str, kind: ShaderKind, options: &CompileOptions) -> Vec<u32> {
    static COMPILER: LazyLock<Compiler> = LazyLock::new(|| Compiler::new().unwrap());
    let artifact = COMPILER.compile_into_spirv(source, kind, "case.glsl", "main", Some(options));
    artifact.unwrap_or_else(|error| panic!("{source}\n{error}")).as_binary().to_vec()
}

/// Compiles a shader twice: unoptimised, and optimised.
fn compile_both(source: &str, kind: ShaderKind) -> [Vec<u32>; 2] {
    [OptimizationLevel::Zero, OptimizationLevel::Performance].map(|level| {
        let mut options = options(level);
        options.set_generate_debug_info();
        compile(source, kind, &options)
    })
}

/// A compute shader's source. `code` is the body of `main`, or a whole shader if it has one.
fn compute(code: &str) -> String {
    match code.contains("void main()") {
        true => format!("{PRELUDE}{code}"),
        false => format!("{PRELUDE}void main() {{ {code} }}"),
    }
}

fn try_findings(words: &[u32]) -> anyhow::Result<Vec<Finding>> {
    audit(&Module::read(words)?)
}

fn findings(words: &[u32]) -> Vec<Finding> {
    try_findings(words).unwrap()
}

/// Asserts that the shader, optimised or not, breaks just these rules, all through this array.
#[track_caller]
fn assert_breaks(source: &str, kind: ShaderKind, array: &str, rules: &[Rule]) {
    for (words, level) in compile_both(source, kind).iter().zip(["as written", "optimised"]) {
        let findings = findings(words);
        let found: Vec<_> =
            findings.iter().map(|finding| (finding.array.as_str(), finding.rule)).collect();
        let expected: Vec<_> = rules.iter().map(|&rule| (array, rule)).collect();
        assert_eq!(found, expected, "{level}: {findings:#?}");
    }
}
