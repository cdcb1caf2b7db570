//! The audit's work is linear in the module's size, even on shapes that could make it quadratic or
//! exponential. Work is counted in the audit's own steps.

use super::*;
use crate::Audit;

fn steps_per_word(code: &str) -> f64 {
    let words = compile(&compute(code), ShaderKind::Compute, &options(OptimizationLevel::Zero));
    let module = Module::read(&words).unwrap();
    let mut audit = Audit::new(&module).unwrap();
    assert_eq!(audit.findings().unwrap().len(), 2, "the one fault at the end is found");
    audit.steps.get() as f64 / words.len() as f64
}

#[track_caller]
fn assert_linear(shape: impl Fn(usize) -> String) {
    let [small, large] = [200, 1600].map(|size| steps_per_word(&shape(size)));
    assert!(large < small * 1.25, "steps for each word go from {small} to {large}");
}

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn many_variables_across_many_branches() {
    assert_linear(|size| {
        let set = repeat(size, |n| format!("uint v{n} = {n}; if (ID == {n}) v{n}++;"));
        format!("{set} USE(0 {});", repeat(size, |n| format!("+ v{n}")))
    });
}

#[test]
fn a_loop_with_many_ways_out() {
    assert_linear(|size| {
        let way = |n| ["break", "continue", "return"][n % 3];
        let body = repeat(size, |n| {
            format!("uint v{n} = i + {n}; if (ID == v{n}) {}; i += v{n};", way(n))
        });
        format!("uint i = 0; for (;;) {{ {body} }} USE(i);")
    });
}

#[test]
fn a_switch_with_many_cases() {
    assert_linear(|size| {
        let cases =
            repeat(size, |n| format!("case {n}: uint v{n} = i; i += v{n}; if (ID > i) break;"));
        format!("uint i = 0; switch (ID) {{ {cases} }} USE(i);")
    });
}

#[test]
fn helpers_that_each_call_the_next_twice() {
    assert_linear(|size| {
        let helpers =
            repeat(size, |n| format!("uint f{}(uint i) {{ return f{n}(f{n}(i)); }}", n + 1));
        format!(
            "uint f0(uint i) {{ return i; }} {helpers} void main() {{ USE(f{size}(ID)); USE(f{size}(1)); }}"
        )
    });
}
