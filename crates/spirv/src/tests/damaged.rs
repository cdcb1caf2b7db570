//! A damaged module gives an error or a result, and never a panic or a hang.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::words_of;

/// A shader that exercises every part of the audit.
const RICH: &str = "
    struct Pair { uvec2 slots; float weights[2]; };
    layout(constant_id = 0) const uint SIZE = 2;
    uint global;
    Pair make(inout uint i) { global += i++; return Pair(uvec2(ID, i), float[2](1, push.a)); }
    uint find(Pair pair, sampler2D from) {
        for (uint i = 0; i < pair.slots.y; i++) {
            for (uint j = 0; j < SIZE + 1; j++) { if (table[j] == ID) return j; if (i == j) break; }
            if (pair.weights[i] > 1) continue;
            SAMPLE(from);
        }
        return subgroupAdd(global);
    }
    void main() {
        uint i = push.a;
        switch (ID) { case 0: i++; case 1: i = find(make(i), combined[NU(i)]); break; default: return; }
        USE(i > 3 ? i : imageAtomicAdd(images[global], ivec2(0), buffers[i].items.length()));
    }";

#[test]
fn mutants_never_panic() {
    const CASES: u32 = 8000;
    let mut originals = compile_both(&compute(RICH), ShaderKind::Compute).to_vec();
    originals.push(compile(
        &compute(RICH),
        ShaderKind::Compute,
        &options(OptimizationLevel::Performance),
    ));
    let edits = vec((0..6, any::<Index>(), any::<Index>(), any::<u32>()), 1..4);
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases: CASES, rng_seed, failure_persistence: None, ..Config::default() };
    let judged = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&(any::<Index>(), edits), |(which, edits)| {
        let original = which.get(&originals);
        let module = Module::read(original).unwrap();
        let mut words = original.clone();
        // Edits are placed by instruction, or most would land in the embedded source text.
        for (kind, here, there, random) in edits {
            let [here, there] = [here, there].map(|at| at.get(&module.instructions).offset / 4);
            let [length, other] = [here, there].map(|at| original[at] as usize >> 16);
            let operand = here + random as usize % length;
            match kind {
                0 => words[operand] = random,
                1 => words[operand] ^= 1 << (random >> 27),
                2 => words[operand] = (random >> 8) % original[3],
                3 => words[operand] = original[there + (random >> 8) as usize % other],
                4 => words[here] = words[here] & !0xffff | original[there] & 0xffff,
                _ => words[here..][..length].fill(1 << 16),
            }
        }
        judged.set(judged.get() + u32::from(try_findings(&words).is_ok()));
        Ok(())
    });
    outcome.unwrap();
    assert!((CASES / 10..CASES - CASES / 10).contains(&judged.get()), "{judged:?} were judged");
}

#[test]
fn a_module_cut_anywhere_is_an_error() {
    let [words, _] = compile_both(&compute(RICH), ShaderKind::Compute);
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    for length in (4..bytes.len()).step_by(4).chain([5, bytes.len() - 1]) {
        let error = words_of(&bytes[..length]).and_then(|words| try_findings(&words)).unwrap_err();
        assert!(format!("{error:#}").contains("truncated"), "at {length}: {error:#}");
    }
}

#[test]
fn either_byte_order_is_read() {
    let [words, _] = compile_both(&compute("USE(ID);"), ShaderKind::Compute);
    for encode in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes: Vec<u8> = words.iter().copied().flat_map(encode).collect();
        assert_eq!(words_of(&bytes).unwrap(), words);
    }
}
