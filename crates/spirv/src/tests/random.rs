//! Random programs, interpreted for a few invocations. Wherever two of them reach an access
//! together with different indices, the audit must have a finding.

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

/// Two locals, an `inout` parameter, and a global.
const VARIABLES: [&str; 4] = ["x", "y", "shared_with_caller", "global"];
const FUNCTIONS: usize = 3;
const MAX_ITERATIONS: u32 = 4;

enum Term {
    Id,
    Constant(u32),
    Variable(usize),
}

enum Statement {
    Add(usize, Term, Term),
    Access(usize, usize),
    /// Branches on whether the term modulo 3 equals this value.
    If(Term, u32, Vec<Statement>, Vec<Statement>),
    Loop(usize, Vec<Statement>),
    /// Assigns a function's result to a variable, passing `y` as the `inout` argument.
    Call(usize, usize, usize),
    Break,
    Continue,
    Return(Term),
}

struct Generator {
    random: TestRng,
    /// The counter that numbers the accesses, loops and calls.
    sites: usize,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn term(&mut self, ids_in_16: usize) -> Term {
        match self.below(16) {
            n if n < ids_in_16 => Term::Id,
            n if n < ids_in_16 + 4 => Term::Constant(self.below(5) as u32),
            _ => Term::Variable(self.below(4)),
        }
    }

    fn block(&mut self, function: usize, depth: usize, in_loop: bool) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..1 + self.below(6 - depth) {
            self.sites += 1;
            block.push(match self.below(12) {
                0..3 => Statement::Access(self.sites, self.below(4)),
                3..6 if depth < 3 => {
                    let [yes, no] = [0; 2].map(|_| self.block(function, depth + 1, in_loop));
                    Statement::If(self.term(6), self.below(3) as u32, yes, no)
                }
                6 if depth < 2 => {
                    Statement::Loop(self.sites, self.block(function, depth + 1, true))
                }
                7 if function > 0 => {
                    Statement::Call(self.sites, self.below(4), self.below(function))
                }
                _ => Statement::Add(self.below(4), self.term(0), self.term(0)),
            });
        }
        match self.below(10) {
            0 | 1 if in_loop => block.push(Statement::Break),
            2 if in_loop => block.push(Statement::Continue),
            3 => block.push(Statement::Return(self.term(0))),
            _ => {}
        }
        block
    }
}

fn to_glsl(block: &[Statement]) -> String {
    let term = |term: &Term| match *term {
        Term::Id => "ID".to_owned(),
        Term::Constant(value) => format!("{value}u"),
        Term::Variable(which) => VARIABLES[which].to_owned(),
    };
    let line = |statement: &Statement| match statement {
        Statement::Add(to, a, b) => format!("{} = {} + {};", VARIABLES[*to], term(a), term(b)),
        Statement::Access(site, index) => {
            format!("\n#line {site}\nbuffers[{}].items[0] = {site};\n", VARIABLES[*index])
        }
        Statement::If(of, remainder, yes, no) => {
            format!(
                "if ({} % 3 == {remainder}) {{ {} }} else {{ {} }}",
                term(of),
                to_glsl(yes),
                to_glsl(no)
            )
        }
        Statement::Loop(_, body) => {
            format!("for (uint i = 0; i < push.a; i++) {{ {} }}", to_glsl(body))
        }
        Statement::Call(_, to, callee) => format!("{} = f{callee}(y);", VARIABLES[*to]),
        Statement::Break => "break;".to_owned(),
        Statement::Continue => "continue;".to_owned(),
        Statement::Return(value) => format!("return {};", term(value)),
    };
    block.iter().map(line).collect()
}

enum Jump {
    Break,
    Continue,
    Return(u32),
}

/// The calls and loop iterations that lead to a statement.
type Path = Vec<(usize, u32)>;

#[derive(Default)]
struct Interpreter {
    id: u32,
    variables: [u32; 4],
    path: Path,
    indices: HashMap<(usize, Path), BTreeSet<u32>>,
}

impl Interpreter {
    fn value(&self, term: &Term) -> u32 {
        match *term {
            Term::Id => self.id,
            Term::Constant(value) => value,
            Term::Variable(which) => self.variables[which],
        }
    }

    fn run(&mut self, functions: &[Vec<Statement>], block: &[Statement]) -> Result<(), Jump> {
        for statement in block {
            match statement {
                Statement::Add(to, a, b) => {
                    self.variables[*to] = self.value(a).wrapping_add(self.value(b))
                }
                Statement::Access(site, index) => {
                    let together = self.indices.entry((*site, self.path.clone())).or_default();
                    together.insert(self.variables[*index]);
                }
                Statement::If(of, remainder, yes, no) => {
                    self.run(functions, if self.value(of) % 3 == *remainder { yes } else { no })?;
                }
                Statement::Loop(site, body) => {
                    for iteration in 0..MAX_ITERATIONS {
                        match self.run_nested((*site, iteration), functions, body) {
                            Ok(()) | Err(Jump::Continue) => {}
                            Err(Jump::Break) => break,
                            Err(jump) => return Err(jump),
                        }
                    }
                }
                Statement::Call(site, to, callee) => {
                    let [x, y, own, global] = self.variables;
                    self.variables = [1, 2, y, global];
                    let end = self.run_nested((*site, 0), functions, &functions[*callee]);
                    let [own_x, _, lent, global] = self.variables;
                    self.variables = [x, lent, own, global];
                    self.variables[*to] =
                        if let Err(Jump::Return(value)) = end { value } else { own_x };
                }
                Statement::Break => return Err(Jump::Break),
                Statement::Continue => return Err(Jump::Continue),
                Statement::Return(value) => return Err(Jump::Return(self.value(value))),
            }
        }
        Ok(())
    }

    fn run_nested(
        &mut self,
        step: (usize, u32),
        functions: &[Vec<Statement>],
        block: &[Statement],
    ) -> Result<(), Jump> {
        self.path.push(step);
        let end = self.run(functions, block);
        self.path.pop();
        end
    }
}

#[test]
fn every_index_that_is_seen_to_vary_is_found() {
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let mut generator = Generator { random, sites: 0 };
    let (mut varying, mut spared) = (0, 0);
    for _ in 0..50 {
        generator.sites = 0;
        let functions: Vec<_> =
            (0..FUNCTIONS).map(|function| generator.block(function, 0, false)).collect();
        let mut code = "uint global = 0;".to_owned();
        for (number, body) in functions.iter().enumerate() {
            let head = format!("uint f{number}(inout uint shared_with_caller)");
            code += &format!("{head} {{ uint x = 1, y = 2; {} return x; }}\n", to_glsl(body));
        }
        code += &format!("void main() {{ uint start = 3; f{}(start); }}", FUNCTIONS - 1);

        let mut interpreter = Interpreter::default();
        for id in 0..3 {
            (interpreter.id, interpreter.variables) = (id, [1, 2, 3, 0]);
            let _ = interpreter.run(&functions, &functions[FUNCTIONS - 1]);
        }
        for words in compile_both(&compute(&code), ShaderKind::Compute) {
            let lines = findings(&words).into_iter().filter_map(|finding| finding.location);
            let lines: BTreeSet<_> = lines.map(|location| location.line as usize).collect();
            for ((site, _), indices) in &interpreter.indices {
                assert!(indices.len() == 1 || lines.contains(site), "line {site} of\n{code}");
                varying += usize::from(indices.len() > 1);
                spared += usize::from(!lines.contains(site));
            }
        }
    }
    assert!(varying > 100 && spared > 100, "{varying} accesses varied, and {spared} were spared");
}
