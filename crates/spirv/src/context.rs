//! The state that all steps of one audit share.

use std::cell::Cell;
use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::instruction::Id;
use super::module::Module;
use super::summary::Summary;
use super::types::Types;

/// The audit's work budget, in steps per word of the module. Real shaders take about one.
const STEPS_PER_WORD: usize = 64;
const SPARE_STEPS: usize = 1 << 22;

pub struct Audit<'a> {
    pub module: &'a Module<'a>,
    pub types: Types<'a>,
    /// The summaries of the functions analysed so far.
    pub summaries: HashMap<Id, Summary>,
    pub steps: Cell<usize>,
}

impl<'a> Audit<'a> {
    pub fn new(module: &'a Module<'a>) -> Result<Self> {
        Ok(Self {
            module,
            types: Types::new(module)?,
            summaries: HashMap::new(),
            steps: Cell::new(0),
        })
    }

    /// Charges `steps` to the audit's work budget, and fails once it is exceeded, so that no module
    /// takes more than linear time or memory.
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get() + steps);
        let allowed = SPARE_STEPS + STEPS_PER_WORD * self.module.word_count;
        ensure!(self.steps.get() <= allowed, "it is too tangled to audit; optimise it first");
        Ok(())
    }
}
