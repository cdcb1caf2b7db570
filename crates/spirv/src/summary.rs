//! The summary of a function: how its outputs depend on its inputs. Each call applies it.

use super::graph::{Cause, Inputs};
use super::instruction::Id;

#[derive(Default)]
pub struct Summary {
    /// The number of leaves in each parameter.
    pub parameters: Vec<usize>,
    pub variables: Vec<SharedVariable>,
    /// The leaves of the result, and then of the variables that are written.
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
    /// The output's cause, which has a source if it varies whatever the inputs.
    pub mark: Cause,
}

/// How a caller finds a variable that outlives the call.
#[derive(Clone, Copy)]
pub enum Owner {
    /// The caller passes a pointer as the argument at this position.
    Argument(usize),
    Global(Id),
}
