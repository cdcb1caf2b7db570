//! The summary of a function: how its outputs depend on its inputs. Each call applies it.

use super::graph::{Cause, Inputs};
use super::instruction::Id;

#[derive(Default)]
pub struct Summary {
    /// The number of leaves (members whose uniformity is tracked separately) in each parameter.
    pub parameters: Vec<usize>,
    pub variables: Vec<SharedVariable>,
    /// What each output depends on: one entry for each leaf (separately tracked member) of the
    /// return value, and then of the written `variables`.
    pub outputs: Vec<Output>,
    pub result_width: usize,
}

/// A variable of the caller's that the callee uses.
pub struct SharedVariable {
    pub owner: Owner,
    pub is_written: bool,
    pub width: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Output {
    pub inputs: Inputs,
    /// Why the output may be non-uniform. It has a `source` if it is so whatever the inputs.
    pub mark: Cause,
}

/// How a caller reaches a variable that its callee uses: by a pointer argument, or as a global.
#[derive(Clone, Copy)]
pub enum Owner {
    /// The caller passes a pointer as the argument at this position.
    Argument(usize),
    Global(Id),
}
